#include "net/handshake.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/assert.h"
#include "net/handshake.pb.h"

namespace baton::net {
namespace {

using Outcome = HandshakeStep::Outcome;

constexpr std::size_t kNonceBytes = 32;
constexpr std::string_view kDiallerSide = "baton link dialler";
constexpr std::string_view kAcceptorSide = "baton link acceptor";
constexpr const char* kNotAHandshake = "the other end does not speak Baton's link protocol";
constexpr const char* kSecretsDiffer = "the two ends have different secrets";

struct PurposeName {
  Purpose purpose;
  wire::Purpose number;
  std::string_view name;
};

constexpr std::array kPurposeNames{
    PurposeName{Purpose::kReplication, wire::PURPOSE_REPLICATION, "replication"},
    PurposeName{Purpose::kCommand, wire::PURPOSE_COMMAND, "command"},
    PurposeName{Purpose::kGateway, wire::PURPOSE_GATEWAY, "gateway"},
    PurposeName{Purpose::kSecretCheck, wire::PURPOSE_SECRET_CHECK, "secret check"}};

std::string secrets_differ(Purpose purpose) {
  return fmt::format(
      "{0}. Give both the same {1}.secret, or set {1}.old_secret to the earlier one where it was changed, "
      "and "
      "run `baton config reload` there",
      kSecretsDiffer, purpose == Purpose::kGateway ? "gateway" : "ha");
}

std::string make_nonce() {
  std::string nonce;
  while (nonce.size() < kNonceBytes) put_fixed(nonce, random_number());
  return nonce;
}

// The two frames hold both identities, the purpose and a nonce from each end, so a proof fits no other link.
std::string mac_of(const std::string& secret, std::string_view side, std::string_view hello,
                   std::string_view challenge) {
  std::string signed_bytes;
  for (const std::string_view part : {side, hello, challenge}) put_sized(signed_bytes, part);
  std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
  unsigned size = 0;
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(signed_bytes.data()), signed_bytes.size(), mac.data(), &size);
  BATON_ASSERT(size > 0);
  return {mac.begin(), mac.begin() + size};
}

std::string proof_frame(const std::string& mac, const std::string& second_mac = "",
                        bool by_old_secret = false) {
  wire::HandshakeFrame frame;
  frame.mutable_proof()->set_mac(mac);
  frame.mutable_proof()->set_second_mac(second_mac);
  frame.mutable_proof()->set_by_old_secret(by_old_secret);
  return frame.SerializeAsString();
}

// The one of `secrets` that gives `mac`, or null.
const std::string* secret_behind(const std::string& mac, const Secrets& secrets, std::string_view side,
                                 std::string_view hello, std::string_view challenge) {
  const auto gives_mac = [&](const std::string& secret) {
    const std::string expected = mac_of(secret, side, hello, challenge);
    return mac.size() == expected.size() && CRYPTO_memcmp(mac.data(), expected.data(), mac.size()) == 0;
  };
  if (gives_mac(secrets.current)) return &secrets.current;
  return secrets.old && gives_mac(*secrets.old) ? &*secrets.old : nullptr;
}

wire::HandshakeFrame parse_handshake_frame(std::string_view bytes) {
  wire::HandshakeFrame frame;
  if (!frame.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) frame.Clear();
  return frame;
}

void write_identity(const Identity& identity, wire::Identity& out) {
  out.set_group(identity.group);
  out.set_name(identity.name);
  out.set_member_id(identity.member_id.text());
  out.set_journal_id(identity.journal_id.text());
  out.set_highest_level(number(identity.highest_level));
}

std::optional<Identity> read_identity(const wire::Identity& in) {
  const auto member_id = MemberId::parse(in.member_id());
  const auto journal_id = JournalId::parse(in.journal_id());
  if (!member_id || !journal_id) return std::nullopt;
  return Identity{in.group(), in.name(), *member_id, *journal_id, feature_level_from(in.highest_level())};
}

std::optional<Expectation> read_expectation(const wire::Hello& hello) {
  Expectation expected;
  if (hello.has_expected_group()) expected.group = hello.expected_group();
  expected.member_id = MemberId::parse(hello.expected_member_id());
  expected.journal_id = JournalId::parse(hello.expected_journal_id());
  if (hello.has_expected_member_id() != expected.member_id.has_value() ||
      hello.has_expected_journal_id() != expected.journal_id.has_value())
    return std::nullopt;
  return expected;
}

std::string group_phrase(const std::string& group) { return group.empty() ? "no group" : "group " + group; }

// Empty if `identity` is as expected.
std::string mismatch(const Expectation& expected, const Identity& identity) {
  const auto meant = [&](const std::string& whom) {
    return fmt::format("the dial was meant for {}, but reached {}", whom, describe(identity));
  };
  if (expected.group && *expected.group != identity.group) return meant(group_phrase(*expected.group));
  if (expected.member_id && *expected.member_id != identity.member_id)
    return meant("member " + expected.member_id->text());
  if (expected.journal_id && *expected.journal_id != identity.journal_id)
    return meant("journal " + expected.journal_id->text());
  return "";
}

}  // namespace

std::string describe(const Identity& identity) {
  return fmt::format("{} ({}, member {}, journal {})", identity.name, group_phrase(identity.group),
                     identity.member_id.text(), identity.journal_id.text());
}

std::string_view name_of(Purpose purpose) {
  return std::ranges::find(kPurposeNames, purpose, &PurposeName::purpose)->name;
}

DialHandshake::DialHandshake(Identity self, Secrets secrets, Purpose purpose, Expectation expected)
    : self_(std::move(self)),
      secrets_(std::move(secrets)),
      purpose_(purpose),
      expected_(std::move(expected)) {
  wire::HandshakeFrame frame;
  wire::Hello& hello = *frame.mutable_hello();
  hello.set_version(kLinkVersion);
  hello.set_purpose(std::ranges::find(kPurposeNames, purpose, &PurposeName::purpose)->number);
  write_identity(self_, *hello.mutable_identity());
  hello.set_nonce(make_nonce());
  if (expected_.group) hello.set_expected_group(*expected_.group);
  if (expected_.member_id) hello.set_expected_member_id(expected_.member_id->text());
  if (expected_.journal_id) hello.set_expected_journal_id(expected_.journal_id->text());
  hello_ = frame.SerializeAsString();
}

HandshakeStep DialHandshake::on_frame(std::string_view frame) {
  const auto parsed = parse_handshake_frame(frame);
  if (parsed.has_refusal()) {
    peer_ = read_identity(parsed.refusal().identity());
    if (!parsed.refusal().wrong_peer() || !peer_) return on_refusal(parsed.refusal().cause());
    return {.outcome = Outcome::kWrongPeer, .cause = parsed.refusal().cause()};
  }
  if (challenge_.empty()) {
    peer_ = read_identity(parsed.challenge().identity());
    if (!peer_ || parsed.challenge().nonce().size() != kNonceBytes)
      return {.outcome = Outcome::kRejected, .cause = kNotAHandshake};
    if (std::string cause = mismatch(expected_, *peer_); !cause.empty())
      return {.outcome = Outcome::kWrongPeer, .cause = std::move(cause)};
    challenge_ = frame;
    const std::string mac = mac_of(secrets_.current, kDiallerSide, hello_, challenge_);
    return {.reply = secrets_.old ? proof_frame(mac_of(*secrets_.old, kDiallerSide, hello_, challenge_), mac)
                                  : proof_frame(mac)};
  }
  const std::string* secret =
      secret_behind(parsed.proof().mac(), secrets_, kAcceptorSide, hello_, challenge_);
  if (secret == nullptr) return {.outcome = Outcome::kRejected, .cause = secrets_differ(purpose_)};
  by_old_secret_ = secret != &secrets_.current || parsed.proof().by_old_secret();
  return {.outcome = Outcome::kAccepted};
}

// Only the first release says kSecretsDiffer without a remedy. It also takes an unknown purpose for noise.
HandshakeStep DialHandshake::on_refusal(const std::string& cause) const {
  if (cause == kNotAHandshake && purpose_ == Purpose::kSecretCheck)
    return {.outcome = Outcome::kRejected, .cause = "it runs an older release"};
  if (cause != kSecretsDiffer) return {.outcome = Outcome::kRejected, .cause = cause};
  return {.outcome = secrets_.old ? Outcome::kTryOtherSecret : Outcome::kRejected,
          .cause = secrets_differ(purpose_)};
}

AcceptHandshake::AcceptHandshake(Identity self, Secrets secrets, std::vector<Purpose> purposes)
    : self_(std::move(self)), secrets_(std::move(secrets)), purposes_(std::move(purposes)) {}

HandshakeStep AcceptHandshake::on_frame(std::string_view frame) {
  if (challenge_.empty()) return on_hello(frame);
  const wire::Proof proof = parse_handshake_frame(frame).proof();
  // The dialler's current secret comes first, so that the answer shows whether this end has it.
  for (const std::string& mac : {proof.second_mac(), proof.mac()}) {
    if (const std::string* secret = secret_behind(mac, secrets_, kDiallerSide, hello_, challenge_))
      return {.outcome = Outcome::kAccepted,
              .reply = proof_frame(mac_of(*secret, kAcceptorSide, hello_, challenge_), "",
                                   secret != &secrets_.current)};
  }
  return refuse(Outcome::kRejected, secrets_differ(purpose_));
}

HandshakeStep AcceptHandshake::on_hello(std::string_view frame) {
  const auto parsed = parse_handshake_frame(frame);
  const wire::Hello& hello = parsed.hello();
  if (!parsed.has_hello()) return refuse(Outcome::kRejected, kNotAHandshake);
  peer_ = read_identity(hello.identity());
  if (hello.version() != kLinkVersion) {
    return refuse(
        Outcome::kRejected,
        fmt::format("the dialler speaks link protocol {} and the acceptor {}; upgrade the older Baton",
                    hello.version(), kLinkVersion));
  }
  auto expected = read_expectation(hello);
  const auto* purpose = std::ranges::find(kPurposeNames, hello.purpose(), &PurposeName::number);
  if (!peer_ || !expected || purpose == kPurposeNames.end() || hello.nonce().size() != kNonceBytes)
    return refuse(Outcome::kRejected, kNotAHandshake);
  purpose_ = purpose->purpose;

  std::string cause = mismatch(*expected, self_);
  if (cause.empty() && purpose_ != Purpose::kGateway) cause = mismatch({.group = peer_->group}, self_);
  if (!cause.empty()) return refuse(Outcome::kWrongPeer, std::move(cause));
  if (std::ranges::count(purposes_, purpose_) == 0) {
    return refuse(Outcome::kRejected,
                  fmt::format("the dial reached the {} port, which takes no {} links",
                              purpose_ == Purpose::kGateway ? "member" : "gateway", purpose->name));
  }

  wire::HandshakeFrame reply;
  write_identity(self_, *reply.mutable_challenge()->mutable_identity());
  reply.mutable_challenge()->set_nonce(make_nonce());
  hello_ = frame;
  challenge_ = reply.SerializeAsString();
  return {.reply = challenge_};
}

HandshakeStep AcceptHandshake::refuse(Outcome outcome, std::string cause) const {
  wire::HandshakeFrame reply;
  wire::Refusal& refusal = *reply.mutable_refusal();
  refusal.set_wrong_peer(outcome == Outcome::kWrongPeer);
  refusal.set_cause(cause);
  write_identity(self_, *refusal.mutable_identity());
  return {outcome, reply.SerializeAsString(), std::move(cause)};
}

}  // namespace baton::net
