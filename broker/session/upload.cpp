#include "broker/session/upload.h"

#include <memory>
#include <utility>

#include "base/text.h"

namespace baton::session {
namespace {

constexpr std::uint64_t kMostBytesBesideBody = 2 * Upload::kThresholdBytes;

}  // namespace

Upload::Upload(queues::Publishing& publishing, MemoryBudget& memory, Intake::Account& intake, Parts parts,
               std::string_view head)
    : publishing_(publishing),
      memory_(memory),
      intake_(intake),
      parts_(std::move(parts)),
      payload_(head),
      reservation_(memory.reserve(0)) {}

void Upload::add(std::string_view bytes) {
  using Kind = BodyScanner::Kind;
  while (!bytes.empty()) {
    const BodyScanner::Run run =
        parts_.in_sections ? scanner_.next(bytes) : BodyScanner::Run{Kind::kBody, std::exchange(bytes, {})};
    if (run.kind == Kind::kBody) parts_.body_bytes += run.bytes.size();
    if (run.kind == Kind::kFooter) {
      payload_.append(run.bytes);
    } else {
      add_to_parts(run.bytes);
    }
  }
  if (payload_.size() > kMostBytesBesideBody)
    throw Refused(Refused::Why::kTooLarge, "a streamed message has more than {} beside its body",
                  format_bytes(kMostBytesBesideBody));
  count_memory();
}

void Upload::add_to_parts(std::string_view bytes) {
  while (!bytes.empty()) {
    if (part_.empty()) part_.reserve(kPartBytes);
    const std::string_view fitting = bytes.substr(0, kPartBytes - part_.size());
    part_.append(fitting);
    bytes.remove_prefix(fitting.size());
    if (part_.size() == kPartBytes) store_part();
  }
}

void Upload::store_part() {
  // For the intake, each part is a message that the client has finished.
  intake_.release(std::exchange(kept_, 0));
  publishing_.add_part(parts_, Buffer(std::exchange(part_, {}), memory_.reserve(kPartBytes)));
}

void Upload::count_memory() {
  const std::uint64_t bytes = payload_.size() + part_.size();
  intake_.keep(bytes - std::exchange(kept_, bytes));
  reservation_.resize(bytes);
}

Sent Upload::finish() {
  if (!scanner_.between_sections())
    throw Refused(Refused::Why::kMalformed, "the message ends in the middle of a section");
  if (!part_.empty()) store_part();
  reservation_.resize(payload_.size());
  // The head alone may have passed the threshold.
  PartsPtr parts = parts_.count > 0 ? std::make_shared<Parts>(std::move(parts_)) : nullptr;
  return {Buffer(std::move(payload_), std::move(reservation_)), std::move(parts)};
}

}  // namespace baton::session
