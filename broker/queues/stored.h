#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/message/message.h"
#include "broker/queues/queue_status.h"
#include "journal/header_row.h"

// The queues' rows in the journal. docs/queues.md lists them.
namespace baton::queues {

// The second byte of a key in Table::kState, after 'q'. Rows up to kTally are read at the start.
enum class StateRow : char {
  kHeader = 'a',           // A HeaderRow.
  kCollected = 'c',        // The first kReleased row that may still exist.
  kDefinition = 'd',       // For each queue and topic.
  kFailures = 'f',         // A DeliveryState for each message that has failed since it was stored.
  kPolicy = 'g',           // From level 2: for each pattern.
  kDivert = 'i',           // From level 2: for each divert.
  kDeduplicated = 'k',     // For each address that has kDuplicateId rows.
  kLastValues = 'l',       // From level 2: how far a last-value queue's index has got.
  kDroppedSchedule = 'o',  // From level 2: a purged schedule whose rows still refer to shared bodies.
  kPrepared = 'p',         // From level 2: a PreparedRow for each XA transaction.
  kLooseParts = 's',       // From level 2: how many parts there are with an ID that no shared body has.
  kTally = 't',            // For each queue.
  kDuplicateId = 'u',
  kReleased = 'v',    // Changes to the reference counts of shared bodies that are not applied yet.
  kReferences = 'w',  // A shared body's reference count, and its parts if any. Without it, the count is 1.
  kMoved = 'x',       // Never stored: see log_move().
  kSent = 'y',        // Never stored: see log_send().
  kLastValue = 'z',   // From level 2: where the latest message with some key is.
};

std::string state_key(StateRow row);
std::string state_key(StateRow row, std::uint64_t id);

// A message's place in its queue.
struct Place {
  std::uint8_t subqueue = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const Place&) const = default;
};

// A scheduled message's place: its time in milliseconds, and a sequence.
struct DuePlace {
  std::uint64_t due = 0;
  std::uint64_t sequence = 0;

  auto operator<=>(const DuePlace&) const = default;
};

// What consumers have done with a message that is still in its queue.
struct DeliveryState {
  std::uint32_t failures = 0;
  std::optional<DeadCause> dead;  // Set while it waits to be moved to the dead-letter queue.

  bool operator==(const DeliveryState&) const = default;
};
// Level 1 has room for only one of the two fields, and leaves out the failures of a dead message.
std::string encode_delivery_state(DeliveryState state, FeatureLevel level);
DeliveryState decode_delivery_state(std::string_view value);
std::string failures_key(std::uint64_t queue_id, Place place);

// Notes in the log that the next `rows` rows of queues hold the message whose row was removed last. Without
// the note, a move would look like an acknowledgement and a send. It is the erasure of a key that never
// exists, which changes nothing in any release.
void log_move(Changes& changes, std::uint64_t rows);
// Notes in the same way that they hold one new message, whose body an earlier entry has stored.
void log_send(Changes& changes, std::uint64_t rows);
// The `rows` of such a note, which is kMoved or kSent. Empty for any other change.
std::optional<std::uint64_t> logged_rows(const Change& change, StateRow note);

// Keys of Table::kMessages.
std::string message_key(std::uint64_t queue_id, Place place);
std::string scheduled_key(std::uint64_t schedule_id, DuePlace place);
std::string body_key(std::uint64_t body_id);
std::string part_key(std::uint64_t body_id, std::uint64_t index);
bool is_body_key(std::string_view key);
bool is_part_key(std::string_view key);
bool is_scheduled_key(std::string_view key);
// Whether it is the key of a scheduled message that has become due.
bool is_due_key(std::string_view key);
// The ID of the queue, schedule or body, with which a key of Table::kMessages begins.
std::uint64_t first_number(std::string_view key);
// The number that ends a key.
std::uint64_t last_number(std::string_view key);
DuePlace due_place(std::string_view key);

// What precedes the payload in a message's row. A backlog's copy keeps what only the other site needs.
std::string message_head(const Message& message, bool backlog_copy);
bool is_backlog_copy(std::string_view value);

// What precedes the payload in a shared body's row.
std::string body_head(const Message& message);

// What precedes the bytes in the row of a streamed message's part. No message's row starts with it.
inline constexpr std::string_view kPartHead = "\x03";
inline bool is_part(std::string_view value) { return value.starts_with(kPartHead); }

// A row that stands for a body which several queues share.
struct Reference {
  std::uint64_t body_id = 0;
  std::uint64_t size = 0;
};
std::string encode_reference(Reference reference);
std::optional<Reference> decode_reference(std::string_view value);
// Like decode_message, but moves the payload out of `value`. If it fails, `value` is left as it was.
std::optional<Message> take_message(std::string& value);

// The same, with a payload that points into `value`.
std::optional<Message> message_in_row(const Buffer& value);

// A row that has a head of its own, but takes its payload from a shared body. It needs feature level 2.
struct SharingMessage {
  Message head;  // Its payload is empty.
  Reference body;
};
std::string encode_sharing_message(const Message& message, bool backlog_copy, Reference body);
// Empty for every other kind of row. take_message() and decode_reference() are empty for this kind.
std::optional<SharingMessage> decode_sharing_message(std::string_view value);

// The message without its payload, also of a SharingMessage. Empty for a Reference.
std::optional<Message> decode_message_head(std::string_view value);

struct Definition {
  std::uint64_t id = 0;  // Never used twice in a journal.
  QueueKind kind = QueueKind::kQueue;
  std::string name;
  std::string address;
  std::string selector;
  std::string ignored_sender;
  std::vector<std::string> patterns;  // Of a backlog.
  bool temporary = false;             // It is deleted when a member next starts to serve.
  bool shared = false;                // A subscription that may have several consumers.
  bool paused = false;
  bool deleted = false;       // It has no name any more, and is giving up its references.
  bool auto_created = false;  // As in QueueOptions. Level 1 does not store it.
  PolicyChange policy;
  mutable std::uint64_t uses =
      0;  // Rises with sends that leave no message in it, for AutoDelete. Never stored.
};
std::string encode_policy(const PolicyChange& policy);
std::optional<PolicyChange> decode_policy(std::string_view value);

// Packed at level 1, and protobuf from level 2 on. decode_definition() reads both.
std::string encode_definition(const Definition& definition, FeatureLevel level);
std::optional<Definition> decode_definition(std::uint64_t id, std::string_view value);

// The sequences from `from` up to, but without, `to`.
struct Span {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
};

// The shortest span that holds both.
inline Span covering(Span a, Span b) { return {std::min(a.from, b.from), std::max(a.to, b.to)}; }

struct SubqueueTally {
  std::uint8_t subqueue = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  WallTime oldest{};
  // They cover all its messages, so that a read can skip removed rows. There is at least one, and
  // the last ends at the next sequence.
  std::vector<Span> spans;
};

struct ScheduleTally {
  std::uint64_t id = 0;  // 0 until it is first used. A purge takes a new one.
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t next_sequence = 0;
  DuePlace first;  // No message comes before it.
};

// A summary of a queue's messages, so that a member can go live without reading any of them.
struct Tally {
  std::vector<SubqueueTally> subqueues;
  ScheduleTally schedule;
  std::optional<WallTime> first_expiry;  // No message expires before it.
  bool has_references = false;           // Some of its rows may refer to shared bodies.
};
std::string encode_tally(const Tally& tally);
std::optional<Tally> decode_tally(std::string_view value);

// Each priority has two subqueues: scheduled messages that are due go before the others.
inline constexpr std::uint8_t kSubqueues = 2 * (Message::kHighestPriority + 1);

// The message in a row that holds its own payload, which is copied. Empty for any other row.
std::optional<Message> decode_message(std::string_view bytes);

// The message in a row of Table::kMessages. Empty for a row that only refers to a message in another row.
std::optional<Message> decode_stored_message(std::string_view key, std::string_view value);

}  // namespace baton::queues
