#include "cli/quorum_session.h"

#include <optional>
#include <utility>

#include "base/error.h"
#include "member/open_quorum.h"

namespace baton::cli {

QuorumSession::QuorumSession(const config::HaSettings& ha) : quorum_(open_quorum(loop_, ha)) {}

void QuorumSession::wait(const std::function<bool()>& done) {
  while (!done()) loop_.run_until(done, 1h);
}

QuorumRead QuorumSession::read() {
  std::optional<QuorumRead> answer;
  quorum_->read([&](QuorumRead read) { answer = std::move(read); });
  wait([&] { return answer.has_value(); });
  return *answer;
}

QuorumView QuorumSession::view() {
  const QuorumRead answer = read();
  if (!answer.view) throw Error("cannot read the group's record: {}", answer.error);
  return *answer.view;
}

}  // namespace baton::cli
