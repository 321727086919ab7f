#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/secrets.h"
#include "net/link.h"

// The two sides of a link's handshake, without I/O. handshake.proto describes the frames.
namespace baton::net {

// The first release refuses any other number, so this one stays. Newer members add fields instead, and learn
// what the other end understands from Identity::highest_level.
inline constexpr std::uint32_t kLinkVersion = 1;

// "a (group orders, member ..., journal ...)"
std::string describe(const Identity& identity);
std::string_view name_of(Purpose purpose);

// What to do after a frame: send the reply if there is one, and then act on the outcome.
struct HandshakeStep {
  enum class Outcome {
    kGoOn,
    kAccepted,
    kWrongPeer,
    kRejected,
    kTryOtherSecret,  // The acceptor read only one of the dialler's two proofs, and refused that one.
  };

  Outcome outcome = Outcome::kGoOn;
  std::string reply;
  std::string cause;  // Of a refusal, in words that are true at either end.
};

class DialHandshake {
 public:
  // It proves both secrets. An acceptor of the first release reads only the proof of the old one, and after
  // kTryOtherSecret the next handshake must therefore have only the current one.
  DialHandshake(Identity self, Secrets secrets, Purpose purpose, Expectation expected);

  [[nodiscard]] const std::string& hello() const { return hello_; }
  [[nodiscard]] HandshakeStep on_frame(std::string_view frame);

  [[nodiscard]] const Identity& self() const { return self_; }
  // Who the other end says it is. Proven only once it is accepted.
  [[nodiscard]] const std::optional<Identity>& peer() const { return peer_; }
  // Once accepted: the other end lacks the current secret.
  [[nodiscard]] bool by_old_secret() const { return by_old_secret_; }

 private:
  [[nodiscard]] HandshakeStep on_refusal(const std::string& cause) const;

  Identity self_;
  Secrets secrets_;
  Purpose purpose_;
  Expectation expected_;
  bool by_old_secret_ = false;
  std::string hello_;
  std::string challenge_;
  std::optional<Identity> peer_;
};

class AcceptHandshake {
 public:
  AcceptHandshake(Identity self, Secrets secrets, std::vector<Purpose> purposes);

  [[nodiscard]] HandshakeStep on_frame(std::string_view frame);

  [[nodiscard]] const Identity& self() const { return self_; }
  // Who the other end says it is. Proven only once it is accepted.
  [[nodiscard]] const std::optional<Identity>& peer() const { return peer_; }
  [[nodiscard]] Purpose purpose() const { return purpose_; }

 private:
  HandshakeStep on_hello(std::string_view frame);
  [[nodiscard]] HandshakeStep refuse(HandshakeStep::Outcome outcome, std::string cause) const;

  Identity self_;
  Secrets secrets_;
  std::vector<Purpose> purposes_;
  std::string hello_;
  std::string challenge_;
  std::optional<Identity> peer_;
  Purpose purpose_{};
};

}  // namespace baton::net
