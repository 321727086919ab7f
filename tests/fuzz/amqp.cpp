#include "tests/fuzz/amqp.h"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <random>
#include <utility>

#include "broker/amqp/server.h"
#include "broker/message/address.h"
#include "tests/fuzz/amqp_client.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

// A client and its end of a connection.
struct Caller {
  Caller(Dice& dice, Ledger& ledger, const std::string& temporary_address)
      : client(dice, ledger, temporary_address) {}

  RandomClient client;
  net::Stream::Handlers handlers;  // Empty once either side has hung up.
  bool paused = false;             // The broker does not read.
  bool reads = true;
  std::size_t unread = 0;
  std::string heard;  // The start of a frame.
};

// What the broker has written to all connections, in its order. No bytes means that it has hung up.
using Written = std::vector<std::pair<std::shared_ptr<Caller>, std::string>>;

class CallerStream final : public net::Stream {
 public:
  CallerStream(std::shared_ptr<Caller> caller, Written& written)
      : caller_(std::move(caller)), written_(written) {}
  ~CallerStream() override {
    caller_->handlers = {};
    written_.emplace_back(caller_, "");
  }

  void receive(Handlers handlers) override { caller_->handlers = std::move(handlers); }
  void pause_reading(bool paused) override { caller_->paused = paused; }
  void write(std::string_view bytes) override {
    if (!bytes.empty()) written_.emplace_back(caller_, bytes);
    // So that a few small frames fill the output.
    if (!caller_->reads) caller_->unread += 130 * kKiB;
  }
  [[nodiscard]] std::size_t queued_bytes() const override { return caller_->unread; }
  void finish(Duration /*linger*/) override { caller_->handlers = {}; }
  [[nodiscard]] const Address& remote() const override { return remote_; }
  [[nodiscard]] bool encrypted() const override { return false; }

 private:
  std::shared_ptr<Caller> caller_;
  Written& written_;
  Address remote_{"127.0.0.1", 1};
};

class Conversation final : private Access {
 public:
  Conversation(std::string_view input, const PlantedFaults& faults) : dice_(input), faults_(faults) {}

  std::uint64_t play() {
    const std::uint64_t idle_memory = rig_.queues().memory().used();
    administration().create(std::string(Ledger::kAuditedQueue), AddressKind::kQueue, {}, [] {});
    serve();
    while (!dice_.used_up()) step();
    rest();
    for (auto& caller : callers_) drop(caller);
    run_for(kRest);

    const Handle planted = faults_.before_audit ? faults_.before_audit(rig_.queues()) : nullptr;
    check_nothing_is_in_use();
    ledger_.audit(queued_messages());
    check_memory_returns_to(idle_memory);
    return ledger_.consumed();
  }

 private:
  // Longer than the queues hold a consumer back, and than a lost connection's input waits.
  static constexpr Duration kRest = 2500ms;

  [[nodiscard]] bool allows_anonymous() const override { return true; }
  [[nodiscard]] Handle log_in(const LoginRequest& request, std::function<void(Login)> done) override {
    return rig_.loop().after(
        1ms,
        [done, login = request.password == "right" ? Login::kAccepted : Login::kRefused] { done(login); });
  }
  [[nodiscard]] bool knows(const std::string& /*user*/) const override { return true; }
  [[nodiscard]] bool allows(const std::string& user, config::Right /*right*/,
                            std::string_view address) const override {
    return user.empty() || address != forbidden_;
  }

  queues::Administration& administration() { return rig_.queues().administration(); }

  void serve() {
    clients_.emplace(rig_.loop(), rig_.queues(), rig_.limits());
    server_.emplace(*clients_, static_cast<Access&>(*this), "fuzzed");
  }

  void step() {
    const std::uint32_t choice = dice_.roll(256);
    if (choice >= 236) return disturb(choice - 236);
    std::shared_ptr<Caller>& caller = callers_.at(choice % 4 == 3 ? 1 : 0);
    if (caller && !caller->client.checker.is_over()) {
      caller->client.step();
    } else {
      drop(caller);
      caller = std::make_shared<Caller>(dice_, ledger_, temporary_address_);
      server_->accept(std::make_unique<CallerStream>(caller, written_));
    }
    // Otherwise the frame waits, and reaches the broker together with later ones.
    if (choice < 160) {
      pass_on_input(choice < 140 ? std::string::npos : choice - 139);
      run_for(choice < 100 ? 0ms : 3ms);
    }
  }

  void disturb(std::uint32_t kind) {
    std::shared_ptr<Caller>& caller = callers_.at(kind % 2);
    if (kind < 6) return rest();
    if (kind < 10) return rig_.hold_commits(kind < 8);
    if (kind < 12) return set_reading(caller, caller && !caller->reads);
    if (kind < 14) {
      pass_on_input();
      return drop(caller);
    }
    if (kind == 14) return run_for(dice_.pick({20ms, 1000ms, 7000ms}));
    if (kind == 15) {
      MemoryBudget& memory = rig_.queues().memory();
      ballast_ = memory.reserve(memory.limit() / 16 * dice_.pick({0, 8, 12}));
    } else if (kind == 16) {
      forbidden_ = dice_.pick({"t", "r", "q"});
      clients_->review_access();
    } else if (kind == 17) {
      if (dice_.one_in(2)) restart();
    } else {
      remove(dice_.pick<std::string>({"r", "t", temporary_address_}));
    }
  }

  void remove(const std::string& name) {
    if (rig_.queues().find(name)) administration().remove(name, [](std::uint64_t /*messages*/) {});
  }

  void set_reading(const std::shared_ptr<Caller>& caller, bool reads) {
    if (!caller) return;
    caller->reads = reads;
    const auto on_drained = caller->handlers.on_drained;
    if (reads && std::exchange(caller->unread, 0) > 0 && on_drained) on_drained();
  }

  void drop(std::shared_ptr<Caller>& caller) {
    run_for(0ms);
    if (!caller) return;
    if (const auto on_closed = caller->handlers.on_closed) on_closed("gone");
    // That the stream then ends is the client's own doing.
    std::erase(written_, Written::value_type{caller, ""});
    caller.reset();
  }

  void restart() {
    ballast_ = {};
    rig_.hold_commits(false);
    server_.reset();
    clients_.reset();
    rig_.restart();
    serve();
    run_for(0ms);
  }

  void pass_on_input(std::size_t most = std::string::npos) {
    for (const auto& caller : callers_) {
      if (!caller || caller->paused || caller->client.unsent.empty()) continue;
      const std::string bytes = caller->client.unsent.substr(0, most);
      caller->client.unsent.erase(0, bytes.size());
      if (const auto on_bytes = caller->handlers.on_bytes) on_bytes(bytes);
    }
  }

  void run_for(Duration duration) {
    rig_.run_for(duration);
    for (const auto& [caller, bytes] : std::exchange(written_, {})) {
      if (!bytes.empty()) {
        hear(*caller, bytes);
        continue;
      }
      require(caller->heard.empty(), "the broker hung up inside a frame");
      caller->client.checker.on_broker_hung_up();
    }
  }

  void hear(Caller& caller, const std::string& bytes) {
    for (caller.heard += bytes; caller.heard.size() >= amqp::kFrameHeaderBytes;) {
      const std::size_t size =
          caller.heard.starts_with("AMQP") ? 8 : ByteReader(caller.heard).fixed<std::uint32_t>();
      if (size > caller.heard.size()) return;
      const std::string frame = caller.heard.substr(0, size);
      caller.heard.erase(0, size);
      if (const auto at = frame.find(kTemporaryPrefix); at != std::string::npos)
        temporary_address_ = frame.substr(at, kTemporaryPrefix.size() + Uuid().text().size());
      if (!faults_.on_frame) {
        caller.client.checker.from_broker(frame);
        continue;
      }
      for (const std::string& planted : faults_.on_frame(frame)) caller.client.checker.from_broker(planted);
    }
  }

  // Takes away all that may hold the broker up, and then checks that it owes no answer.
  void rest() {
    ballast_ = {};
    rig_.hold_commits(false);
    for (const auto& caller : callers_) set_reading(caller, true);
    run_for(10ms);
    pass_on_input();
    run_for(kRest);
    for (const auto& caller : callers_) {
      if (!caller) continue;
      require(!caller->paused || !caller->handlers.on_bytes, "the broker has stopped reading");
      caller->client.checker.check_at_rest();
      if (!caller->client.checker.has_ready_consumer(rig_.limits().max_unsettled)) continue;
      const queues::QueueStatus queue = rig_.queues().find(std::string(Ledger::kAuditedQueue)).value();
      ledger_.check_left_waiting(queue.depth - queue.in_flight - queue.scheduled);
    }
  }

  void check_nothing_is_in_use() {
    require(clients_->statistics().connections == 0, "a connection outlasts its client");
    for (const queues::QueueStatus& queue : administration().list())
      require(queue.consumers == 0 && queue.in_flight == 0 && !queue.temporary,
              "a queue is in use after its clients have gone");
  }

  std::vector<std::string> queued_messages() {
    if (audits_after_restart_) restart();
    std::vector<std::string> payloads;
    const auto browse = [&](const std::string& name) {
      administration().browse(name, {}, [&payloads](const std::vector<queues::Browsed>& found) {
        for (const queues::Browsed& each : found) payloads.emplace_back(each.message->payload.view());
      });
      run_for(5ms);
    };
    // It comes first, because browsing moves a dead message on to another queue.
    browse(std::string(Ledger::kAuditedQueue));
    for (const queues::QueueStatus& queue : administration().list())
      if (queue.depth > 0 && queue.name != Ledger::kAuditedQueue && queue.kind != queues::QueueKind::kTopic)
        browse(queue.name);
    return payloads;
  }

  void check_memory_returns_to(std::uint64_t idle) {
    for (const queues::QueueStatus& queue : administration().list()) remove(queue.name);
    run_for(500ms);
    if (const std::uint64_t used = rig_.queues().memory().used(); used != idle)
      throw Error("the memory budget has {} bytes in use, and had {} at the start", used, idle);
  }

  Dice dice_;
  const PlantedFaults& faults_;
  // A restart shows what was stored, but would hide memory that the queues have leaked.
  const bool audits_after_restart_ = dice_.one_in(2);
  Ledger ledger_;
  std::string temporary_address_ = "none";
  std::string forbidden_ = "t";  // To clients that have logged in.
  Written written_;
  Rig rig_;
  Reservation ballast_;  // Makes memory short.
  std::array<std::shared_ptr<Caller>, 2> callers_;
  std::optional<session::Clients> clients_;
  std::optional<amqp::Server> server_;
};

}  // namespace

std::uint64_t play_amqp(std::string_view input, const PlantedFaults& faults) {
  return Conversation(input, faults).play();
}

std::string random_amqp_input(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  // Most are short. The few long ones reach the states that take many steps to set up.
  const std::size_t longest = random() % 16 == 0 ? 5000 : 400;
  std::string input(50 + random() % longest, '\0');
  for (char& byte : input) byte = static_cast<char>(random());
  return input;
}

Target amqp_target() {
  Target target{"amqp", [](std::string_view input) { play_amqp(input); }};
  for (std::uint64_t seed = 0; seed < 16; ++seed) target.seeds.push_back(random_amqp_input(seed));
  return target;
}

}  // namespace baton::fuzz
