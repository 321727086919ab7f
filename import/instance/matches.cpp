#include "import/instance/matches.h"

#include <algorithm>
#include <ranges>

#include "base/pattern.h"
#include "config/right.h"

namespace baton::instance_import {
namespace {

std::string match_of(const Element* setting) { return setting->required("@match").text(); }

bool disagree(const toml::table* one, const toml::table* other) {
  if (one == nullptr || other == nullptr) return false;
  return std::any_of(one->begin(), one->end(), [&](const auto& field) {
    const toml::node* theirs = other->get(field.first);
    return theirs != nullptr && toml::array{field.second} != toml::array{*theirs};
  });
}

}  // namespace

std::map<std::string, Matched> resolve_matches(const std::vector<const Element*>& settings,
                                               const Wildcards& wildcards, Draft& draft) {
  std::map<std::string, Matched> patterns;
  std::map<std::string, const Element*> last;
  for (const Element* setting : settings) last[match_of(setting)] = setting;
  std::vector<std::pair<const Element*, std::string>> wide;
  for (const Element* setting : settings) {
    const std::string match = match_of(setting);
    const auto pattern = wildcards.translated(match);
    if (last[match] != setting) {
      draft.not_needed(*setting, "the one at " + last[match]->place + " has the same match, and replaces it");
    } else if (match.find("::") != std::string::npos) {
      draft.unsupported(*setting,
                        "left out, so what holds for the address holds for this queue. Give the queue an "
                        "address of its own");
    } else if (pattern && config::pattern_problem(*pattern).empty()) {
      patterns[*pattern].own.push_back(setting);
      if (is_pattern(*pattern)) wide.emplace_back(setting, *pattern);
    } else {
      std::size_t count = 0;
      for (const std::string& address : std::views::keys(draft.addresses)) {
        if (is_pattern(address) || !wildcards.matches(match, address)) continue;
        patterns[address].own.push_back(setting);
        ++count;
      }
      draft.differs(
          *setting,
          fmt::format(
              "Baton's wildcards are whole words between dots, so this is written for each declared address "
              "that it matches ({}). Other addresses get what a wider pattern says: add them by name",
              count));
      if (count == 0) setting->seen = Element::Seen::kWithChildren;
    }
  }

  const auto rank = [&](const Element* setting) { return wildcards.rank(match_of(setting)); };
  for (auto& [pattern, matched] : patterns) {
    matched.all = matched.own;
    for (const auto& [setting, wider] : wide)
      if (wider != pattern && matches_pattern(wider, pattern)) matched.all.push_back(setting);
    // A pattern's own setting stays first. If Artemis would prefer a wider one, that is reported.
    std::ranges::stable_sort(matched.all | std::views::drop(is_pattern(pattern) ? 1 : 0), {}, rank);
  }
  return patterns;
}

void report_other_order(const std::map<std::string, Matched>& patterns, std::string_view section,
                        const Wildcards& wildcards, Draft& draft) {
  std::vector<std::pair<std::string, const Element*>> wide;
  for (const auto& [pattern, matched] : patterns)
    if (is_pattern(pattern) && !matched.own.empty()) wide.emplace_back(pattern, matched.own.front());
  const auto tables = draft.definitions[section];
  for (const auto& [winner, ours] : wide) {
    for (const auto& [loser, theirs] : wide) {
      if (!patterns_overlap(winner, loser) || !is_more_specific(winner, loser)) continue;
      const auto order = wildcards.rank(match_of(ours)) <=> wildcards.rank(match_of(theirs));
      if (std::is_lt(order) || !disagree(tables[winner].as_table(), tables[loser].as_table())) continue;
      draft.differs(*ours, fmt::format("where an address also matches {}, Artemis {} that one and Baton "
                                       "prefers {}. Add a narrower pattern for such addresses",
                                       loser, std::is_eq(order) ? "may prefer" : "prefers", winner));
    }
  }
}

}  // namespace baton::instance_import
