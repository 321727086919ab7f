#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/message/streamed.h"
#include "broker/queues/publishing.h"
#include "broker/session/intake.h"

namespace baton::session {

// What a client has sent as one message.
struct Sent {
  Buffer payload;
  PartsPtr parts;  // As in Message.
};

// A streamed message on its way in. It stores the body part by part, and keeps only the rest in memory.
// Dropping it removes the parts.
class Upload {
 public:
  // A message is streamed once so much of it has come.
  static constexpr std::uint64_t kThresholdBytes = 4 * kMiB;
  static constexpr std::uint64_t kPartBytes = kMiB;

  // `parts` are from Publishing::begin_parts(), and `head` is what precedes the body.
  Upload(queues::Publishing& publishing, MemoryBudget& memory, Intake::Account& intake, Parts parts,
         std::string_view head);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload() { intake_.release(kept_); }

  // Of all that has come.
  [[nodiscard]] std::uint64_t size() const { return payload_.size() + parts_.bytes + part_.size(); }
  // These throw Refused, after which the upload must be dropped.
  void add(std::string_view bytes);
  [[nodiscard]] Sent finish();

 private:
  void add_to_parts(std::string_view bytes);
  void store_part();
  void count_memory();

  queues::Publishing& publishing_;
  MemoryBudget& memory_;
  Intake::Account& intake_;
  Parts parts_;
  BodyScanner scanner_;
  std::string payload_;  // The head, and later the footer too.
  std::string part_;     // The one being filled.
  Reservation reservation_;
  std::uint64_t kept_ = 0;  // As counted in `intake_`.
};

}  // namespace baton::session
