#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "base/assert.h"
#include "broker/amqp/frame.h"
#include "broker/amqp/server.h"
#include "broker/message/address.h"
#include "tests/fuzz/amqp_words.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

// The input is a script for two clients, four bytes to a step: what to do, who does it, which variant, and
// which field to spoil. So nearly every input is well-formed frames, in any order and with any field missing
// or odd.
namespace baton::fuzz {
namespace {

enum class Move : std::uint8_t {
  kConnect,
  kOpen,
  kBegin,
  kAttachProducer,
  kAttachConsumer,
  kFlow,
  kTransfer,
  kDispose,
  kDetach,
  kEnd,
  kClose,
  kWait,
  kRawBytes,
  kToggleReading,
  kRestart,
  kCount
};

// The bits of a step's second byte.
constexpr unsigned kHandleBits = 7, kSecondChannel = 8, kSecondClient = 16, kFlagA = 32, kFlagB = 64,
                   kPipelined = 128;

struct Caller {
  net::Stream::Handlers handlers;
  bool paused = false;
  bool deaf = false;
  std::string unsent;
  std::string heard;
  std::size_t unread = 0;
  std::array<std::uint32_t, 2> next_delivery{};
};

class CallerStream final : public net::Stream {
 public:
  explicit CallerStream(std::shared_ptr<Caller> caller) : caller_(std::move(caller)) {}
  ~CallerStream() override { caller_->handlers = {}; }

  void receive(Handlers handlers) override { caller_->handlers = std::move(handlers); }
  void pause_reading(bool paused) override { caller_->paused = paused; }
  void write(std::string_view bytes) override {
    caller_->heard += bytes;
    if (caller_->deaf) caller_->unread += kMiB;
  }
  [[nodiscard]] std::size_t queued_bytes() const override { return caller_->unread; }
  void finish(Duration /*linger*/) override { caller_->handlers = {}; }
  [[nodiscard]] const Address& remote() const override { return remote_; }
  [[nodiscard]] bool encrypted() const override { return false; }

 private:
  std::shared_ptr<Caller> caller_;
  Address remote_{"127.0.0.1", 1};
};

class Conversation final : private Access {
 public:
  explicit Conversation(std::string_view script) : script_(script) {}

  void play() {
    serve();
    while (!script_.rest().empty()) {
      const auto move =
          static_cast<Move>(script_.fixed<std::uint8_t>() % static_cast<unsigned>(Move::kCount));
      who_ = script_.fixed<std::uint8_t>();
      variant_ = script_.fixed<std::uint8_t>();
      spoil_ = script_.fixed<std::uint8_t>();
      make(move);
      if (!has(kPipelined)) deliver();
    }
    // Whatever they did costs only their own connections.
    who_ = variant_ = spoil_ = 0;
    make(Move::kConnect);
    deliver();
    BATON_ASSERT(caller().handlers.on_bytes && caller().heard.find("fuzzed") != std::string::npos);
    make(Move::kRestart);
  }

  [[nodiscard]] std::uint64_t acknowledged() const { return acknowledged_; }

 private:
  using Descriptor = amqp::Descriptor;

  [[nodiscard]] bool allows_anonymous() const override { return true; }
  [[nodiscard]] Handle log_in(const LoginRequest& request, std::function<void(Login)> done) override {
    return rig_.loop().after(
        1ms,
        [done, login = request.password == "right" ? Login::kAccepted : Login::kRefused] { done(login); });
  }
  [[nodiscard]] bool knows(const std::string& /*user*/) const override { return true; }
  [[nodiscard]] bool allows(const std::string& user, config::Right /*right*/,
                            std::string_view address) const override {
    return user.empty() || address != "t";
  }

  [[nodiscard]] bool has(unsigned bit) const { return (who_ & bit) != 0; }
  [[nodiscard]] std::string flag(unsigned bit) const { return has(bit) ? "\x41" : "\x42"; }
  [[nodiscard]] const std::string& choose(const Words& words) const { return words[variant_ % words.size()]; }
  Caller& caller() { return *callers_.at(has(kSecondClient) ? 1 : 0); }

  void serve() {
    clients_.emplace(rig_.loop(), rig_.queues(), rig_.limits());
    server_.emplace(*clients_, static_cast<Access&>(*this), "fuzzed");
  }

  void deliver() {
    for (const auto& each : callers_) {
      const auto on_bytes = each->handlers.on_bytes;
      if (on_bytes && !each->paused && !each->unsent.empty()) on_bytes(std::exchange(each->unsent, {}));
    }
    rig_.run_for(3ms);
  }

  void send(Descriptor kind, Words fields, const std::string& payload = {},
            amqp::FrameType type = amqp::FrameType::kAmqp) {
    for (unsigned spoil = std::exchange(spoil_, 0); spoil != 0;
         spoil = (spoil & 0x80) != 0 ? script_.fixed<std::uint8_t>() : 0) {
      const std::size_t field = (spoil & 0xf) % 14;
      fields.resize((spoil & 0x40) != 0 ? field + 1 : std::max(fields.size(), field + 1), "\x40");
      fields[field] = (spoil & 0x20) != 0
                          ? amqp_oddities()[script_.fixed<std::uint8_t>() % amqp_oddities().size()]
                          : "\x40";
    }
    const std::uint16_t channel = has(kSecondChannel) && kind != Descriptor::kOpen ? 1 : 0;
    amqp::put_frame(caller().unsent, type, channel,
                    amqp::encode::described(kind, amqp_list(fields)) + payload);
  }

  // What the broker last told this client to call a transaction, and either client a temporary queue.
  std::string transaction_id() {
    const auto at = caller().heard.rfind(std::string_view("\x00\x53\x33", 3));
    if (at == std::string::npos) return "none";
    std::string_view declared = std::string_view(caller().heard).substr(at);
    return std::string(amqp::fields_of<1>(amqp::Value::read(declared))[0].text());
  }
  [[nodiscard]] std::string temporary_address() const {
    const std::string heard = callers_[0]->heard + callers_[1]->heard;
    const auto at = heard.rfind(kTemporaryPrefix);
    return at == std::string::npos ? "none"
                                   : heard.substr(at, kTemporaryPrefix.size() + Uuid().text().size());
  }

  void connect() {
    if (const auto on_closed = caller().handlers.on_closed) on_closed("gone");
    auto& fresh = callers_.at(has(kSecondClient) ? 1 : 0) = std::make_shared<Caller>();
    server_->accept(std::make_unique<CallerStream>(fresh));
    if (has(kFlagA)) {
      caller().unsent += amqp::kSaslHeader;
      const std::string response = std::string("\0user\0", 6) + (has(kFlagB) ? "wrong" : "right");
      send(Descriptor::kSaslInit,
           {amqp::encode::symbol(choose({"PLAIN", "ANONYMOUS", "EXTERNAL"})), amqp::encode::binary(response)},
           {}, amqp::FrameType::kSasl);
    }
    caller().unsent += amqp::kAmqpHeader;
    if (variant_ < 200) make(Move::kOpen);
    if (variant_ < 100) make(Move::kBegin);
  }

  void make(Move move) {
    using namespace amqp::encode;
    const std::string null(kNull);
    const std::string handle = amqp::encode::uint(who_ & kHandleBits);
    const std::string zero = amqp::encode::uint(0);
    const std::string window = amqp::encode::uint(1000);
    const std::string link = string("link-" + std::to_string(who_ & 3));
    std::uint32_t& delivery = caller().next_delivery.at(has(kSecondChannel) ? 1 : 0);
    switch (move) {
      case Move::kConnect:
        return connect();
      case Move::kOpen:
        return send(Descriptor::kOpen, {string(variant_ % 2 == 0 ? "one" : "two"), null,
                                        amqp::encode::uint(variant_ % 3 == 2 ? 512 : 65536)});
      case Move::kBegin:
        delivery = 0;
        return send(Descriptor::kBegin, {null, zero, window, window});
      case Move::kAttachProducer:
        return send(Descriptor::kAttach,
                    {link, handle, "\x42", ubyte(has(kFlagA) ? 1 : 2), ubyte(has(kFlagB) ? 1 : 0), null,
                     choose(amqp_targets(temporary_address())), null, null, zero});
      case Move::kAttachConsumer:
        return send(Descriptor::kAttach,
                    {link, handle, "\x41", ubyte(has(kFlagA) ? 1 : 0), ubyte(has(kFlagB) ? 1 : 0),
                     choose(amqp_sources(temporary_address()))});
      case Move::kFlow:
        return send(Descriptor::kFlow, {zero, window, amqp::encode::uint(delivery), window, handle, zero,
                                        amqp::encode::uint(variant_), null, flag(kFlagA), flag(kFlagB)});
      case Move::kTransfer: {
        const std::string id = transaction_id();
        const std::uint32_t number = has(kFlagA) ? delivery : delivery++;
        return send(Descriptor::kTransfer,
                    {handle, amqp::encode::uint(number), binary(std::to_string(number)), zero, flag(kFlagB),
                     flag(kFlagA), null, variant_ >= 128 ? amqp_states(id).back() : null},
                    choose(amqp_payloads(id)));
      }
      case Move::kDispose:
        return send(Descriptor::kDisposition,
                    {"\x41", handle, amqp::encode::uint((who_ & kHandleBits) + variant_ / 32),
                     has(kFlagA) ? "\x42" : "\x41", choose(amqp_states(transaction_id()))});
      case Move::kDetach:
        return send(Descriptor::kDetach, {handle, flag(kFlagA)});
      case Move::kEnd:
        return send(Descriptor::kEnd, {});
      case Move::kClose:
        return send(Descriptor::kClose, {});
      case Move::kWait:
        return rig_.run_for(Duration(variant_ * variant_));
      case Move::kRawBytes:
        caller().unsent += script_.take(variant_);
        return;
      case Move::kToggleReading:
        caller().deaf = !caller().deaf;
        if (const auto on_drained = caller().handlers.on_drained;
            on_drained && std::exchange(caller().unread, 0) > 0)
          on_drained();
        return;
      case Move::kRestart:
      case Move::kCount:
        for (const auto& queue : rig_.queues().administration().list())
          acknowledged_ += queue.counters.acknowledged;
        server_.reset();
        clients_.reset();
        rig_.restart();
        return serve();
    }
  }

  ByteReader script_;
  unsigned who_ = 0;
  unsigned variant_ = 0;
  unsigned spoil_ = 0;
  std::uint64_t acknowledged_ = 0;
  Rig rig_;
  std::array<std::shared_ptr<Caller>, 2> callers_{std::make_shared<Caller>(), std::make_shared<Caller>()};
  std::optional<session::Clients> clients_;
  std::optional<amqp::Server> server_;
};

struct Step {
  Move move;
  unsigned who = 0;
  unsigned variant = 0;
};

std::string script_of(const std::vector<Step>& steps) {
  std::string script;
  for (const Step& step : steps)
    script +=
        {static_cast<char>(step.move), static_cast<char>(step.who), static_cast<char>(step.variant), '\0'};
  return script;
}

}  // namespace

std::uint64_t play_amqp(std::string_view script) {
  Conversation conversation(script);
  conversation.play();
  return conversation.acknowledged();
}

Target amqp_target() {
  using enum Move;
  constexpr unsigned kCoordinator = 18, kPlain = 3, kTransacted = 135, kAcceptedInTransaction = 7;
  return {"amqp",
          [](std::string_view script) { play_amqp(script); },
          {script_of({{kConnect},
                      {kAttachProducer},
                      {kTransfer, 0, kPlain},
                      {kTransfer, kFlagA, 8},
                      {kTransfer, 0, 9},
                      {kAttachConsumer, 1},
                      {kFlow, 1, 5},
                      {kDispose},
                      {kWait, 0, 6},
                      {kDispose, 1, 3},
                      {kDetach, 1 | kFlagA},
                      {kEnd},
                      {kClose}}),
           script_of({{kConnect, kFlagA},
                      {kWait, 0, 2},
                      {kAttachProducer},
                      {kAttachProducer, 1, kCoordinator},
                      {kTransfer, 1},
                      {kTransfer, 0, kTransacted},
                      {kTransfer, 1, 1},
                      {kAttachConsumer, 2},
                      {kFlow, 2 | kFlagA, 5},
                      {kTransfer, 1},
                      {kDispose, 0, kAcceptedInTransaction},
                      {kTransfer, 1, 1}}),
           script_of({{kConnect},
                      {kConnect, kSecondClient, 1},
                      {kAttachConsumer, 0, 3},
                      {kAttachConsumer, kSecondClient, 4},
                      {kAttachConsumer, 1, 10},
                      {kAttachProducer, 2, 2},
                      {kTransfer, 2, 5},
                      {kFlow, kSecondClient, 9},
                      {kRestart},
                      {kConnect},
                      {kAttachConsumer, 0, 3},
                      {kFlow, 0, 9},
                      {kDispose},
                      {kToggleReading},
                      {kDetach}})}};
}

}  // namespace baton::fuzz
