#include "broker/admin/problem.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

namespace baton::admin {
namespace {

// Within a severity, a cause comes before what it leads to. Any other kind comes last.
constexpr std::array<std::string_view, 13> kKindsByUrgency{
    "not-serving", "disk-full",       "too-few-copies", "memory-full",    "gateway-full",
    "queue-full",  "zookeeper-away",  "no-failover",    "member-waiting", "single-copy",
    "member-away", "gateway-stalled", "consumer-stuck"};

std::string_view severity_name(Severity severity) {
  return severity == Severity::kCritical ? "critical" : "warning";
}

void drop_consequences(Problems& problems) {
  const auto has = [&](std::string_view kind) {
    return std::ranges::any_of(
        problems, [&](const Problem& each) { return each.kind == kind && !each.member.empty(); });
  };
  const bool without_zookeeper = has("zookeeper-away");
  const bool disk_is_named = has("disk-full");
  std::erase_if(problems, [&](const Problem& each) {
    return (each.kind == "no-failover" && without_zookeeper) ||
           (each.kind == "disk-full" && each.member.empty() && disk_is_named);
  });
}

}  // namespace

Problems merge_problems(Problems found, bool any_serves) {
  drop_consequences(found);
  Problems merged;
  for (Problem& problem : found) {
    if (problem.kind == "member-waiting" && !any_serves) {
      problem.kind = "not-serving";
      problem.severity = Severity::kCritical;
      problem.cause = "No member is known to serve. " + problem.cause;
    }
    // The live member and the backup each have their own words for a failover that is impossible.
    const auto same = std::ranges::find_if(merged, [&](const Problem& other) {
      return other.kind == problem.kind && other.subject == problem.subject &&
             (other.cause == problem.cause || problem.kind == "no-failover");
    });
    if (same == merged.end()) {
      merged.push_back(std::move(problem));
    } else {
      same->member.clear();
    }
  }
  std::ranges::stable_sort(merged, {}, [](const Problem& each) {
    return std::pair(each.severity, std::ranges::find(kKindsByUrgency, each.kind));
  });
  return merged;
}

Json problems_json(const Problems& problems) {
  Json list = Json::array();
  for (const Problem& each : problems)
    list.push_back({{"kind", each.kind},
                    {"severity", severity_name(each.severity)},
                    {"member", text_or_null(each.member)},
                    {"subject", text_or_null(each.subject)},
                    {"cause", each.cause},
                    {"remedy", each.remedy}});
  return list;
}

Problems problems_from(const Json& json) {
  Problems problems;
  for (const Json& each : json) {
    const auto text = [&](const char* field) {
      return each.at(field).is_null() ? "" : each.at(field).get<std::string>();
    };
    problems.push_back({text("kind"),
                        text("severity") == "critical" ? Severity::kCritical : Severity::kWarning,
                        text("subject"), text("cause"), text("remedy"), text("member")});
  }
  return problems;
}

void write_problem_metrics(MetricsText& out, const Problems& problems) {
  out.gauge("problems", "How many things are wrong now. `baton status` has their causes and remedies.");
  for (const Severity severity : {Severity::kCritical, Severity::kWarning})
    out.sample(std::ranges::count(problems, severity, &Problem::severity),
               {{"severity", severity_name(severity)}});
  out.gauge("problem", "1 for each thing that is wrong now.");
  // Prometheus refuses a series that comes twice.
  std::set<std::tuple<std::string_view, Severity, std::string_view, std::string_view>> written;
  for (const Problem& each : problems)
    if (written.emplace(each.kind, each.severity, each.member, each.subject).second)
      out.sample(1, {{"kind", each.kind},
                     {"severity", severity_name(each.severity)},
                     {"member", each.member},
                     {"subject", each.subject}});
}

std::string shell_word(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._-:/").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(name, is_plain)) return std::string(name);
  std::string quoted = "'";
  for (const char c : name) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace baton::admin
