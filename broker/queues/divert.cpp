#include "broker/queues/divert.h"

#include <fmt/format.h>

#include <vector>

#include "base/pattern_index.h"
#include "broker/message/address.h"
#include "broker/message/refused.h"
#include "config/right.h"

namespace baton::queues {

void check_divert(const std::string& name, const Divert& divert) {
  check_plain_name(name);
  check_plain_name(divert.from);
  if (const std::string problem = config::pattern_problem(divert.from); !problem.empty())
    throw Refused(Refused::Why::kInvalid, "{}", problem);
  check_name(divert.to);
  const std::string_view target = split_whole_name(divert.to).address;
  if (is_pattern(target) || is_temporary(target))
    throw Refused(Refused::Why::kInvalid, "a divert cannot lead to '{}', which is a pattern or temporary",
                  target);
}

// A search in depth, with its own stack, since a chain may have thousands of diverts.
void check_no_loop(const DivertsByName& diverts) {
  using Named = const DivertsByName::value_type*;
  PatternIndex<std::vector<Named>> by_source;
  for (const auto& named : diverts) by_source[named.second.from].push_back(&named);

  struct Step {
    Named divert;
    std::vector<Named> next;
  };
  std::vector<Step> path;
  std::map<Named, bool> on_path;  // False once all that follows it has been searched.
  const auto enter = [&](Named named) {
    on_path[named] = true;
    Step& step = path.emplace_back(Step{named, {}});
    if (!split_name(named->second.to).queue.empty()) return;
    by_source.for_each_match(named->second.to, [&](const std::vector<Named>& found) {
      step.next.insert(step.next.end(), found.begin(), found.end());
    });
  };
  for (const auto& start : diverts) {
    if (!on_path.contains(&start)) enter(&start);
    while (!path.empty()) {
      if (path.back().next.empty()) {
        on_path[path.back().divert] = false;
        path.pop_back();
        continue;
      }
      const Named next = path.back().next.back();
      path.back().next.pop_back();
      if (!on_path.contains(next)) {
        enter(next);
      } else if (on_path[next]) {
        std::vector<std::string> loop;
        for (auto step = std::ranges::find(path, next, &Step::divert); step != path.end(); ++step)
          loop.push_back(fmt::format("{} ({} to {})", step->divert->first, step->divert->second.from,
                                     step->divert->second.to));
        throw Refused(Refused::Why::kInvalid,
                      "messages would go round in a loop through the diverts {:.1000}",
                      fmt::format("{}", fmt::join(loop, ", ")));
      }
    }
  }
}

}  // namespace baton::queues
