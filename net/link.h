#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/feature_level.h"
#include "base/ids.h"
#include "base/lifetime.h"
#include "base/time.h"

// Internal connections as state machines see them. A callback never runs inside the call that set it.
namespace baton::net {

// Who one end of a link is. The handshake proves it with the shared secret.
struct Identity {
  std::string group;  // Empty for a standalone broker.
  std::string name;
  MemberId member_id;
  JournalId journal_id;
  FeatureLevel highest_level = kHighestFeatureLevel;  // That its program reads.
};

// Whom a dialler means to reach. The receiver refuses a mismatch before any data.
struct Expectation {
  std::optional<std::string> group;
  std::optional<MemberId> member_id;
  std::optional<JournalId> journal_id;
};

enum class Purpose { kReplication, kCommand, kGateway, kSecretCheck };

// An authenticated, ordered stream of frames. It may be destroyed inside its own handlers; that closes it at
// once, and no handler runs afterwards.
class Link {
 public:
  static constexpr std::size_t kMaxFrameBytes = 512 * kMiB;

  struct Handlers {
    std::function<void(std::string_view frame)> on_frame;  // The view ends with the call, but see keep().
    std::function<void(const std::string& cause)> on_closed;
  };

  virtual ~Link() = default;

  // Frames are held back until the first call. A later call replaces the handlers, also from inside one.
  virtual void receive(Handlers handlers) = 0;
  // Queues without limit: the protocol on top bounds what is in flight.
  virtual void send(std::string frame) = 0;
  // Sends one frame that consists of `pieces`. A link on a socket shares them instead of copying them.
  virtual void send_shared(std::vector<Buffer> pieces) {  // NOLINT(performance-unnecessary-value-param)
    std::string frame;
    for (const Buffer& piece : pieces) frame.append(piece.view());
    send(std::move(frame));
  }
  // Inside on_frame: its frame, as a buffer that outlasts the call. A link on a socket copies no large frame.
  [[nodiscard]] virtual Buffer keep(std::string_view frame) const { return std::string(frame); }
  // Stops the handlers, and lets the frames sent so far leave even if the link is then destroyed.
  virtual void finish() = 0;

  [[nodiscard]] virtual const Identity& peer() const = 0;
  // When the last byte arrived, so that a large frame on its way does not look like silence.
  [[nodiscard]] virtual Instant last_heard() const = 0;
};

enum class DialFailure {
  kUnreachable,  // No such name, refused, or closed before the handshake ended.
  kSilent,       // No answer in time.
  kWrongPeer,    // Someone other than expected.
  kRejected,     // Another secret or protocol version, or TLS failed.
};

struct DialResult {
  std::unique_ptr<Link> link;  // Null on failure.
  DialFailure failure = DialFailure::kUnreachable;
  std::string cause;            // A phrase such as "connection refused".
  std::optional<Identity> met;  // With kWrongPeer.
  bool by_old_secret = false;   // With a link: one end lacks the other's current secret.
};

class Dialer {
 public:
  virtual ~Dialer() = default;

  [[nodiscard]] virtual Handle dial(const Address& address, Purpose purpose, const Expectation& expected,
                                    Duration timeout, std::function<void(DialResult)> done) = 0;
};

}  // namespace baton::net
