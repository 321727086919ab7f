#include "broker/admin/admission.h"

#include <utility>

namespace baton::admin {

void Admission::admit(const Call& call, std::function<void(Verdict)> done) {
  if (!group_view_.serving()) return done(Verdict::kNotLive);
  if (call.method == "GET") return take_turn(reads_, std::move(done));
  group_view_.confirm_serving(lifetime_.guard([this, tell = std::move(done)](bool serving) {
    serving ? take_turn(changes_, tell) : tell(Verdict::kNotLive);
  }));
}

void Admission::take_turn(Throttle& throttle, std::function<void(Verdict)> done) {
  if (throttle.full()) return done(Verdict::kBusy);
  throttle.add([this, tell = std::move(done)] {
    tell(group_view_.serving() ? Verdict::kAdmitted : Verdict::kNotLive);
  });
}

}  // namespace baton::admin
