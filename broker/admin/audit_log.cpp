#include "broker/admin/audit_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/text.h"
#include "net/http.h"

namespace baton::admin {
namespace {

constexpr std::size_t kMaxAuditWordBytes = 512;
// A path, or a list of values, takes no further item once it is this long.
constexpr std::size_t kMaxAuditListBytes = 2 * kKiB;
// A longer answer is a list, which is not worth parsing on the event loop.
constexpr std::size_t kMaxAuditedAnswerBytes = 16 * kKiB;

// On any path, a field's value is hidden if its name has one of these in it.
constexpr std::array<std::string_view, 7> kSecretNameParts{"pass", "hash", "secret",    "token",
                                                           "text", "body", "properties"};
// A command that carries a secret shows only these, so that a misspelt name cannot reveal it.
constexpr std::array<std::string_view, 6> kShownBesideSecrets{"roles",   "certificate", "file",
                                                              "dry_run", "prune",       "delete_messages"};

bool carries_secret(const std::vector<std::string>& path) {
  if (path.size() < 2) return true;  // It may be any path, mistyped.
  return path[1] == "users" || path[1] == "definitions" || (path.size() == 4 && path[3] == "messages");
}

bool has_secret_name(std::string_view name) {
  return std::ranges::any_of(kSecretNameParts, [lower = lower_case(name)](std::string_view part) {
    return lower.find(part) != std::string::npos;
  });
}

// A user's text as one word of a line: shortened, and in quotes if it could be taken for several.
std::string audit_word(std::string_view text) {
  std::string word = printable(text.substr(0, kMaxAuditWordBytes + 1));
  if (word.size() > kMaxAuditWordBytes) word = word.substr(0, kMaxAuditWordBytes) + "...";
  const bool plain = !word.empty() && word.find_first_of(R"( "\=,/)") == std::string::npos;
  return plain ? word : '"' + backslashed(word, R"("\)") + '"';
}

void append_audit_item(std::string& list, std::string_view separator, const std::string& item) {
  constexpr std::string_view kLeftOut = " (and more)";
  if (list.size() < kMaxAuditListBytes) {
    list.append(separator).append(item);
  } else if (!list.ends_with(kLeftOut)) {
    list += kLeftOut;
  }
}

// " name=value name=first,second"
class AuditValues {
 public:
  explicit AuditValues(bool beside_secret) : beside_secret_(beside_secret) {}

  void add(std::string_view name, const std::vector<std::string>& values) {
    append_audit_item(text_, " ", audit_word(name) + "=");
    if (beside_secret_ ? std::ranges::count(kShownBesideSecrets, name) == 0 : has_secret_name(name)) {
      hides_some_ = true;
      return append_audit_item(text_, "", "(hidden)");
    }
    for (const std::string& value : values)
      append_audit_item(text_, &value == values.data() ? "" : ",", audit_word(value));
  }

  void add_body(const std::string& body) {
    try {
      for (const auto& [name, values] : fields_of_body(body)) add(name, values);
    } catch (const UsageError&) {
      hides_some_ = true;
      append_audit_item(text_, " ", fmt::format("(a malformed body of {})", format_bytes(body.size())));
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool hides_some() const { return hides_some_; }

 private:
  const bool beside_secret_;
  std::string text_;
  bool hides_some_ = false;
};

// "POST /api/queues/orders/purge", without the query.
std::string audit_request(std::string_view method, std::string_view target) {
  const std::string_view encoded = target.substr(0, target.find('?'));
  const auto parsed = net::HttpTarget::parse(encoded);
  if (!parsed) return audit_word(method) + " " + audit_word(encoded);
  std::string text = audit_word(method) + " ";
  for (const std::string& segment : parsed->path) append_audit_item(text, "/", audit_word(segment));
  return text;
}

std::string audit_caller(const Call& call) {
  std::string text = call.user.empty() ? "an anonymous user" : audit_word(call.user);
  if (!call.remote.empty()) text += " at " + audit_word(call.remote);
  if (!call.forwarded) return text;
  return text + (call.asked_member.empty() ? " through another member"
                                           : " through member " + audit_word(call.asked_member));
}

// "done purged=5", or "refused status=403 error=FORBIDDEN message=..."
std::string audit_outcome(const Answer& answer, bool request_has_secret) {
  const Json body = answer.body.size() > kMaxAuditedAnswerBytes
                        ? Json()
                        : Json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
  const bool done = answer.status == 200;
  // Only a refusal for lack of a right or of a live member is sure not to quote the request.
  const bool may_quote = !done && answer.status != 403 && answer.status < 503;
  AuditValues values(/*beside_secret=*/false);
  for (const auto& [name, value] : body.items()) {
    if (!body.is_object() || value.is_structured() || value.is_null() || has_secret_name(name)) continue;
    if (name == "message" && request_has_secret && may_quote) continue;
    values.add(name, {value.is_string() ? value.get<std::string>() : to_text(value)});
  }
  if (done) return "done" + values.text();
  const char* verdict = answer.status == 500 ? "failed" : answer.status == 504 ? "unknown" : "refused";
  return fmt::format("{} status={}{}", verdict, answer.status, values.text());
}

}  // namespace

Reply audited(const Call& call, const Reply& reply) {
  if (call.method == "GET") return reply;
  const net::HttpTarget target = net::HttpTarget::parse(call.target).value_or(net::HttpTarget{});
  AuditValues values(carries_secret(target.path));
  for (const auto& [name, value] : target.query) values.add(name, {value});
  values.add_body(call.body);
  const std::string command = fmt::format("command from {}: {}{}", audit_caller(call),
                                          audit_request(call.method, call.target), values.text());
  log::info("{} -> received", command);
  // The level at its arrival counts too, so that the command that turns this log off is logged whole.
  return reply.observed_by([command, secret = values.hides_some() || target.path.empty(),
                            level = log::level()](const Answer& answer) {
    if (std::min(level, log::level()) <= log::Level::kInfo)
      log::write(log::Level::kInfo, fmt::format("{} -> {}", command, audit_outcome(answer, secret)));
  });
}

std::string turned_away_line(std::string_view host, std::string_view method, std::string_view target,
                             const Answer& answer) {
  return fmt::format("command from an unknown user at {}: {} -> {}", host, audit_request(method, target),
                     audit_outcome(answer, /*request_has_secret=*/false));
}

}  // namespace baton::admin
