#include "cli/quorum_session.h"

#include <optional>
#include <utility>

#include "base/error.h"

namespace baton::cli {

QuorumSession::QuorumSession(const config::HaSettings& ha)
    : quorum_(loop_, {ha.zookeeper, ha.group, ha.zookeeper_secret, ha.session_timeout}) {}

void QuorumSession::wait(const std::function<bool()>& done) {
  while (!done()) loop_.run_until(done, 1h);
}

QuorumRead QuorumSession::read() {
  std::optional<QuorumRead> answer;
  quorum_.read([&](QuorumRead read) { answer = std::move(read); });
  wait([&] { return answer.has_value(); });
  return *answer;
}

QuorumView QuorumSession::view() {
  const QuorumRead answer = read();
  if (!answer.view) throw Error("cannot read the group's record: {}", answer.error);
  return *answer.view;
}

}  // namespace baton::cli
