#include "broker/access/password_threads.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <tuple>
#include <utility>

#include "config/users.h"

namespace baton {

std::size_t PasswordThreads::default_count() {
  cpu_set_t allowed{};
  std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : kMaxThreads;
  // Stay within the cgroup's CPU quota: using it up would suspend the event loop too. Without a quota the
  // file starts with "max".
  std::size_t quota = 0;
  std::size_t period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0)
    cores = std::min(cores, quota / period);
  return std::clamp<std::size_t>(cores, 1, kMaxThreads);
}

PasswordThreads::PasswordThreads(Scheduler& loop, std::size_t count) : loop_(loop) {
  constexpr int kNiceness = 5;
  while (workers_.size() < count) {
    idle_.push_back(&workers_.emplace_back("passwords"));
    // On Linux this changes the calling thread alone.
    idle_.back()->post([] { std::ignore = nice(kNiceness); });
  }
}

void PasswordThreads::check(std::string hash, std::string password,
                            std::function<void(bool, const std::string&)> done) {
  Worker* worker = idle_.back();
  idle_.pop_back();
  const auto report =
      lifetime_.guard([this, worker, tell = std::move(done)](bool matches, const std::string& better_hash) {
        idle_.push_back(worker);
        tell(matches, better_hash);
      });
  worker->post([&loop = loop_, stored = std::move(hash), given = std::move(password), report] {
    const bool matches = config::password_matches(stored, given);
    // Also after a wrong password, which must take as long as for any other user.
    const std::string better = config::is_artemis_hash(stored) ? config::hash_password(given) : "";
    loop.post([tell = report, matches, better]() mutable { tell(matches, matches ? better : ""); });
  });
}

}  // namespace baton
