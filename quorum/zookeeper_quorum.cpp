#include "quorum/zookeeper_quorum.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "quorum/zookeeper_connection.h"
#include "quorum/zookeeper_layout.h"
#include "quorum/zookeeper_trial.h"

namespace baton {
namespace {

constexpr Duration kFirstConnectionWait = 3s;
constexpr Duration kZooKeeperRetryDelay = 500ms;
constexpr Duration kSwitchRetryDelay = 10ms;
constexpr Duration kSessionCloseWait = 500ms;

bool same_view(const QuorumView& one, const QuorumView& other) {
  return std::tie(one.record, one.znode_version, one.holder, one.members) ==
         std::tie(other.record, other.znode_version, other.holder, other.members);
}

}  // namespace

class ZooKeeperQuorum::Impl {
 public:
  // The client library is not given the chroot, because it would not create that path. The Layout adds it.
  Impl(Scheduler& loop, ZooKeeperOptions options)
      : loop_(loop),
        options_(std::move(options)),
        servers_(options_.hosts.substr(0, options_.hosts.find('/'))),
        layout_(std::string_view(options_.hosts).substr(servers_.size()), options_.group),
        connection_(std::make_unique<zk::Connection>(loop, servers_, options_.secrets,
                                                     options_.session_timeout, connection_events())) {
    first_wait_ = loop_.after(kFirstConnectionWait, [this] { end_first_wait(); });
  }

  ~Impl() {
    if (!connected()) return;
    if (entered_) layout_.leave(session(), *entered_, [](const std::string&) {});
    session().close(kSessionCloseWait);
  }

  void read(std::function<void(QuorumRead)> done) {
    submit({.send =
                [this, done](RequestId id) {
                  layout_.read(session(), view_, [this, id, done](QuorumRead read) {
                    if (!settle(id)) return;
                    // A read that started later may have finished first. Its newer view must not be replaced.
                    if (read.view && id < view_request_) read.view = view_;
                    if (id > view_request_) learn(id, read);
                    done(std::move(read));
                  });
                },
            .fail = [done](bool /*sent*/, const std::string& error) { done({.error = error}); }});
  }

  void claim(Claim claim, std::function<void(ClaimResult)> done) {
    submit({.send =
                [this, claim = std::move(claim), done](RequestId id) {
                  layout_.claim(session(), claim, [this, id, done](ClaimResult result) {
                    if (settle(id)) done(std::move(result));
                  });
                },
            .fail =
                [done](bool sent, const std::string& error) {
                  done({sent ? ClaimOutcome::kUnknown : ClaimOutcome::kLost, error});
                }});
  }

  void rehearse(const Record& record, const Done& done) {
    submit({.send =
                [this, record, done](RequestId id) {
                  layout_.rehearse(session(), record, [this, id, done](const std::string& error) {
                    if (settle(id)) done(error);
                  });
                },
            .fail = [done](bool /*sent*/, const std::string& error) { done(error); }});
  }

  void release(const std::string& lock) {
    if (connected() && !lock.empty()) layout_.release(session(), lock);
  }

  void advertise(std::optional<Registration> registration) {
    if (registration == wanted_entry_) return;
    wanted_entry_ = std::move(registration);
    entry_current_ = false;
    update_entry();
  }

  void change_secrets(Secrets wanted, Done on_verdict) {
    trial_.reset();
    switch_timer_.reset();
    if (wanted == secrets()) return;
    trial_.emplace(loop_, layout_, servers_, std::move(wanted), options_.session_timeout,
                   [this, on_verdict = std::move(on_verdict)](const std::string& error) {
                     if (!error.empty()) return on_verdict(error);
                     switch_timer_ = loop_.after(0ms, [this, on_verdict] { switch_session(on_verdict); });
                   });
  }

  [[nodiscard]] const Secrets& secrets() const { return connection_->secrets(); }
  void observe(Task on_change) { on_change_ = std::move(on_change); }
  [[nodiscard]] bool connected() const { return connection_->session() != nullptr; }
  [[nodiscard]] const std::optional<QuorumView>& view() const { return view_; }

 private:
  using RequestId = std::uint64_t;

  struct Request {
    std::function<void(RequestId)> send;
    std::function<void(bool sent, const std::string& error)> fail;
    Handle deadline;  // Null until the request is sent.
  };

  [[nodiscard]] zk::Session& session() const { return *connection_->session(); }

  zk::Connection::Events connection_events() {
    return {[this](bool resumed) { on_connected(resumed); }, [this] { on_lost(); },
            [this] { end_first_wait(); }, [this] { refresh(); }};
  }

  // It waits for a moment without requests, since the old session's end would leave their outcome unknown.
  void switch_session(const Done& on_verdict) {
    if (!trial_->passed()) return;
    if (connected() && (!requests_.empty() || updating_entry_)) {
      switch_timer_ = loop_.after(kSwitchRetryDelay, [this, on_verdict] { switch_session(on_verdict); });
      return;
    }
    // Until it ends, the old session keeps this member in the registry, and the new one replaces that entry.
    retired_ = std::exchange(connection_, trial_->take_connection());
    retired_->redirect({[](bool) {}, [] {}, [] {}, [] {}});
    connection_->redirect(connection_events());
    trial_.reset();
    first_wait_ = nullptr;
    entry_current_ = false;
    log::info("opened a ZooKeeper session with the changed secrets");
    resume_work();
    // Its reply follows those to the writes that change the ACLs and the entry.
    session().sync([this](const zk::Reply& /*reply*/) { retired_.reset(); });
    on_verdict("");
  }

  void on_connected(bool resumed) {
    log::at(first_wait_ ? log::Level::kDebug : log::Level::kInfo, "connected to ZooKeeper at {}", servers_);
    first_wait_ = nullptr;
    if (!resumed) entry_current_ = false;
    resume_work();
  }

  void resume_work() {
    for (auto& [id, request] : requests_)
      if (!request.deadline) send(id, request);
    update_entry();
    refresh();
    notify();
  }

  void on_lost() {
    retired_.reset();
    updating_entry_ = false;
    entry_update_.renew();
    fail_requests(/*sent=*/true);
    notify();
  }

  void end_first_wait() {
    first_wait_ = nullptr;
    fail_requests(/*sent=*/false);
  }

  void submit(Request request) {
    const RequestId id = ++last_request_;
    Request& stored = requests_[id] = std::move(request);
    if (connected()) return send(id, stored);
    if (!first_wait_) fail(id, connection_->failure());
  }

  void send(RequestId id, Request& request) {
    request.deadline = loop_.after(connection_->timeout(), [this, id] {
      fail(id, fmt::format("ZooKeeper did not answer within {}", format_duration(connection_->timeout())));
    });
    request.send(id);
  }

  // False if the request has been answered already.
  bool settle(RequestId id) { return requests_.erase(id) == 1; }

  void fail(RequestId id, const std::string& error) {
    Request request = std::move(requests_.extract(id).mapped());
    loop_.post(lifetime_.guard([report = std::move(request.fail), sent = request.deadline != nullptr, error] {
      report(sent, error);
    }));
  }

  void fail_requests(bool sent) {
    for (auto next = requests_.begin(); next != requests_.end();) {
      const auto& [id, request] = *next++;
      if ((request.deadline != nullptr) == sent) fail(id, connection_->failure());
    }
  }

  // Reads to keep view() current and to notify the observer. The read also sets the watches again.
  void refresh() {
    refresh_again_ = refreshing_;
    if (refreshing_ || !connected()) return;
    refreshing_ = true;
    read([this](const QuorumRead& read) {
      refreshing_ = false;
      if (refresh_again_) return refresh();
      if (!read.view) refresh_timer_ = loop_.after(kZooKeeperRetryDelay, [this] { refresh(); });
    });
  }

  // The observer is called only if something has changed. It may respond with a read, which would otherwise
  // loop.
  void learn(RequestId id, const QuorumRead& read) {
    if (std::exchange(read_error_, read.error) != read.error) notify();
    if (!read.view) return;
    if (!view_ || !same_view(*view_, *read.view)) {
      notify();
      // A member that has only one of the two secrets takes the znodes from the other whenever it registers.
      if (entered_ && secrets().old && !trial_ && connected()) layout_.protect(session());
    }
    view_ = read.view;
    view_request_ = id;

    // Our registry entry is written again only if it is missing. If one with other content were replaced too,
    // two copies of a data directory would overwrite each other's for ever.
    if (entry_current_ && entered_ && id > entered_after_ &&
        std::ranges::count(view_->members, *entered_, &Registration::member_id) == 0) {
      entry_current_ = false;
      update_entry();
    }
  }

  void notify() {
    if (std::exchange(notifying_, true)) return;
    loop_.post(lifetime_.guard([this] {
      notifying_ = false;
      // A copy, since the observer may replace itself or destroy this.
      if (const Task observer = on_change_) observer();
    }));
  }

  // Makes the next write that is needed for the registry to hold wanted_entry_.
  void update_entry() {
    if (!connected() || updating_entry_ || entry_current_) return;
    const bool leaving = entered_ && (!wanted_entry_ || wanted_entry_->member_id != *entered_);
    if (!leaving && !wanted_entry_) return;

    updating_entry_ = true;
    const zk::Layout::Done done =
        entry_update_.guard([this, leaving, entry = wanted_entry_](const std::string& error) {
          updating_entry_ = false;
          if (std::exchange(entry_error_, error) != error && !error.empty())
            log::warning("cannot update this member's entry in the registry: {}", error);
          if (!error.empty()) {
            entry_timer_ = loop_.after(kZooKeeperRetryDelay, [this] { update_entry(); });
            return;
          }
          if (leaving) entered_.reset();
          entry_current_ = !leaving && entry == wanted_entry_;
          entered_after_ = last_request_;
          update_entry();
        });
    if (leaving) return layout_.leave(session(), *entered_, done);
    entered_ = wanted_entry_->member_id;
    layout_.enter(session(), *wanted_entry_, done);
  }

  Scheduler& loop_;
  const ZooKeeperOptions options_;
  const std::string servers_;
  const zk::Layout layout_;

  std::unique_ptr<zk::Connection> connection_;
  std::optional<zk::Trial> trial_;           // While the secrets are to change.
  std::unique_ptr<zk::Connection> retired_;  // The one before, for a moment.
  Handle switch_timer_;
  Handle first_wait_;  // While it is set, requests wait for a connection.

  std::map<RequestId, Request> requests_;
  RequestId last_request_ = 0;

  std::optional<QuorumView> view_;
  RequestId view_request_ = 0;
  std::string read_error_;
  bool refreshing_ = false;
  bool refresh_again_ = false;
  Handle refresh_timer_;
  Task on_change_;
  bool notifying_ = false;

  std::optional<Registration> wanted_entry_;
  std::optional<MemberId> entered_;  // An entry under this ID may exist.
  RequestId entered_after_ = 0;      // A read with a higher ID should find the entry.
  bool entry_current_ = false;       // This session has written wanted_entry_.
  bool updating_entry_ = false;
  std::string entry_error_;
  Handle entry_timer_;
  Lifetime entry_update_;

  Lifetime lifetime_;
};

ZooKeeperQuorum::ZooKeeperQuorum(Scheduler& loop, ZooKeeperOptions options)
    : impl_(std::make_shared<Impl>(loop, std::move(options))) {}

ZooKeeperQuorum::~ZooKeeperQuorum() = default;

void ZooKeeperQuorum::read(std::function<void(QuorumRead)> done) { impl_->read(std::move(done)); }

void ZooKeeperQuorum::claim(Claim claim, std::function<void(ClaimResult)> done) {
  impl_->claim(std::move(claim), std::move(done));
}

void ZooKeeperQuorum::rehearse(const Record& record, Done done) { impl_->rehearse(record, done); }

void ZooKeeperQuorum::release(const std::string& lock) { impl_->release(lock); }

bool ZooKeeperQuorum::connected() const { return impl_->connected(); }

void ZooKeeperQuorum::observe(Task on_change) { impl_->observe(std::move(on_change)); }

void ZooKeeperQuorum::advertise(std::optional<Registration> registration) {
  impl_->advertise(std::move(registration));
}

const std::optional<QuorumView>& ZooKeeperQuorum::view() const { return impl_->view(); }

void ZooKeeperQuorum::change_secrets(Secrets secrets, Done on_verdict) {
  impl_->change_secrets(std::move(secrets), std::move(on_verdict));
}

Secrets ZooKeeperQuorum::secrets() const { return impl_->secrets(); }

}  // namespace baton
