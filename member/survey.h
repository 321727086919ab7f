#pragma once

#include <functional>
#include <vector>

#include "member/member_context.h"
#include "member/next_step.h"

namespace baton {

// Reads this site's record once, and then asks each member of both sites once. An operator's command decides
// on the result.
class Survey {
 public:
  // `done` may destroy the Survey.
  Survey(const MemberContext& context, std::function<void(Situation)> done);

 private:
  void on_read(QuorumRead read);
  void ask(Peer& peer);

  const MemberContext& context_;
  std::function<void(Situation)> done_;
  Situation situation_;
  std::vector<Handle> probes_;
  std::size_t answered_ = 0;
  Lifetime lifetime_;
};

}  // namespace baton
