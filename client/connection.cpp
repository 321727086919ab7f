#include "client/connection.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"
#include "base/ids.h"
#include "client/links.h"
#include "client/wire.h"
#include "net/event_loop.h"

namespace baton::client {

class Connection::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(net::EventLoop& loop, ConnectionOptions options)
      : loop_(loop), options_(std::move(options)), tries_(options_.urls.size()) {
    BATON_ASSERT(!options_.urls.empty());
    for (const auto& url : options_.urls) BATON_ASSERT(!url.tls || options_.tls, "{}", url.text());
    if (options_.container_id.empty()) options_.container_id = Uuid::random().text();
  }

  // Tries the URL at `index`, and the ones after it as soon as it fails or is slow.
  void start_trying(std::size_t index) {
    if (std::exchange(tries_[index].started, true)) return;
    dial(index);
    next_url_ = loop_.after(kHeadStart, [this, index] { start_trying(following(index)); });
  }

  void abandon() {
    carrier_.abandoned = true;
    stop_trying();
    if (const auto wire = std::exchange(carrier_.wire, nullptr)) wire->drop();
  }

  template <typename Kind, typename Options>
  Kind& open(Options options) {
    auto link = std::make_unique<Kind>(carrier_, std::move(options));
    auto& opened = *link;
    links_.push_back(std::move(link));
    opened.attach();
    return opened;
  }

  void declare(Coordinator::Done done) {
    if (carrier_.wire) return coordinator_.declare(std::move(done));
    later([done = std::move(done)] {
      if (done) done({Outcome::kInDoubt, "not connected"}, {});
    });
  }

  void discharge(const Transaction& transaction, bool commit, std::function<void(const Result&)> done) {
    auto answer = [done = std::move(done)](const Result& result, const Transaction&) {
      if (done) done(result);
    };
    if (carrier_.wire && transaction.generation == carrier_.generation)
      return coordinator_.discharge(transaction, commit, std::move(answer));
    later([answer, commit] {
      answer(commit ? Result{Outcome::kRejected, "the transaction ended with the connection"} : Result{}, {});
    });
  }

  void close(std::function<void(bool)> done) {
    closing_ = true;
    on_closed_ = std::move(done);
    stop_trying();
    if (carrier_.wire) return carrier_.wire->send_close();
    later([this] { carrier_.call(std::exchange(on_closed_, nullptr), false); });
  }

  [[nodiscard]] const Url* connected() const { return carrier_.wire ? &carrier_.wire->url() : nullptr; }

  [[nodiscard]] std::string last_failures() const {
    std::string text;
    for (std::size_t i = 0; i < tries_.size(); ++i)
      text += fmt::format("{}{}: {}", i == 0 ? "" : "; ", options_.urls[i].text(), tries_[i].failure);
    return text;
  }

 private:
  static constexpr Duration kHeadStart = 100ms;

  struct Try {
    std::shared_ptr<Wire> wire;
    Handle retry;
    bool started = false;
    std::string failure = "no answer yet";
  };

  [[nodiscard]] std::size_t following(std::size_t index) const { return (index + 1) % tries_.size(); }

  // Keeps this object alive during `function`, in which a handler may destroy its owner.
  template <typename Function>
  auto held(Function function) {
    return [weak = weak_from_this(), function = std::move(function)](const auto&... args) {
      if (const auto self = weak.lock(); self && !self->carrier_.abandoned) function(args...);
    };
  }

  void later(Task task) { loop_.post(held(std::move(task))); }

  void dial(std::size_t index) {
    Wire::Handlers handlers{
        .on_open = held([this, index] { adopt(index); }),
        .on_link_event = held(Link::dispatch),
        .on_quiet = held([this] {
          if (!closing_) each_link([](Link& link) { link.on_quiet(); });
        }),
        .on_lost = held([this, index](const Wire::Loss& loss) {
          tries_[index].failure = loss.cause;
          tries_[index].wire ? fail_try(index, loss) : lose(index, loss);
        }),
    };
    tries_[index].wire = std::make_shared<Wire>(loop_, options_, options_.urls[index], std::move(handlers));
    tries_[index].wire->dial(options_);
  }

  // Iterates by index, since handlers may open links. The coordinator is last, so that a commit follows its
  // sends.
  template <typename Function>
  void each_link(const Function& function) {
    for (std::size_t done = 0; done < links_.size();) function(*links_[done++]);
    function(coordinator_);
  }

  void stop_trying() {
    next_url_.reset();
    for (auto& attempt : tries_) {
      if (attempt.wire) attempt.wire->drop();
      attempt = {.failure = attempt.failure};
    }
  }

  void adopt(std::size_t index) {
    carrier_.wire = std::move(tries_[index].wire);
    ++carrier_.generation;
    connected_at_ = loop_.now();
    stop_trying();
    for (const auto& link : links_) link->attach();
    carrier_.call(options_.on_connected, options_.urls[index]);
  }

  void fail_try(std::size_t index, const Wire::Loss& loss) {
    tries_[index].wire.reset();
    if (loss.unauthorized) return give_up(fmt::format("{}: {}", options_.urls[index].text(), loss.cause));
    start_trying(following(index));
    if (options_.reconnect) {
      tries_[index].retry = loop_.after(options_.retry_delay, [this, index] { dial(index); });
    } else if (std::none_of(tries_.begin(), tries_.end(), [](const Try& attempt) { return attempt.wire; })) {
      give_up(last_failures());
    }
  }

  void lose(std::size_t index, const Wire::Loss& loss) {
    carrier_.wire.reset();
    each_link([&](Link& link) { link.lose(loss.cause, false); });
    if (!closing_) carrier_.call(options_.on_disconnected, loss.cause);
    if (closing_) return carrier_.call(std::exchange(on_closed_, nullptr), loss.closed_by_broker);
    if (loss.unauthorized || !options_.reconnect) return give_up(loss.cause);
    if (carrier_.abandoned) return;
    // A broker that opens and closes at once must not make this spin.
    const auto pause = elapsed(connected_at_, loop_.now()) < kHeadStart ? options_.retry_delay : 0ms;
    next_url_ = loop_.after(pause, [this, index] { start_trying(following(index)); });
  }

  void give_up(const std::string& cause) {
    stop_trying();
    carrier_.call(options_.on_failed, cause);
  }

  net::EventLoop& loop_;
  ConnectionOptions options_;
  std::vector<Try> tries_;  // One for each URL.
  Handle next_url_;
  Carrier carrier_;
  Instant connected_at_;
  std::vector<std::unique_ptr<Link>> links_;
  Coordinator coordinator_{carrier_};
  bool closing_ = false;
  std::function<void(bool)> on_closed_;
};

Connection::Connection(net::EventLoop& loop, ConnectionOptions options)
    : impl_(std::make_shared<Impl>(loop, std::move(options))) {
  impl_->start_trying(0);
}

Connection::~Connection() { impl_->abandon(); }

Sender& Connection::open_sender(SenderOptions options) { return impl_->open<SenderLink>(std::move(options)); }

Receiver& Connection::open_receiver(ReceiverOptions options) {
  return impl_->open<ReceiverLink>(std::move(options));
}

void Connection::declare(std::function<void(const Result&, const Transaction&)> done) {
  impl_->declare(std::move(done));
}

void Connection::commit(const Transaction& transaction, std::function<void(const Result&)> done) {
  impl_->discharge(transaction, true, std::move(done));
}

void Connection::roll_back(const Transaction& transaction, std::function<void(const Result&)> done) {
  impl_->discharge(transaction, false, std::move(done));
}

void Connection::close(std::function<void(bool)> done) { impl_->close(std::move(done)); }

const Url* Connection::connected() const { return impl_->connected(); }

std::string Connection::last_failures() const { return impl_->last_failures(); }

}  // namespace baton::client
