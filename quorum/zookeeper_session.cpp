#include "quorum/zookeeper_session.h"

#include <zookeeper/zookeeper.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include "base/worker.h"

namespace baton::zk {
namespace {

Reply reply_with(int result) {
  Reply reply{.cause = zerror(result)};
  if (result == ZOK) reply.code = Code::kOk;
  if (result == ZNONODE) reply.code = Code::kNoNode;
  if (result == ZNODEEXISTS || result == ZBADVERSION) reply.code = Code::kConflict;
  if (result == ZNOAUTH) reply.code = Code::kDenied;
  return reply;
}

constexpr std::string_view kDigestUser = "baton:";

// The server replaces ZOO_AUTH_IDS with one entry for each secret that the session has given.
ACL_vector* acl_for(Access access, const Secrets& secrets) {
  if (secrets.current.empty() || secrets.old == "") return &ZOO_OPEN_ACL_UNSAFE;
  if (access == Access::kGroup) return &ZOO_CREATOR_ALL_ACL;
  static std::array<ACL, 2> entries{
      {{ZOO_PERM_ALL, ZOO_AUTH_IDS}, {ZOO_PERM_READ | ZOO_PERM_CREATE, ZOO_ANYONE_ID_UNSAFE}}};
  static ACL_vector shared{entries.size(), entries.data()};
  return &shared;
}

bool is_shared(const ACL_vector& acl) {
  const std::span entries(acl.data, acl.count);
  const auto for_a_group = [](const ACL& entry) {
    return entry.perms == ZOO_PERM_ALL && std::string_view(entry.id.id).starts_with(kDigestUser);
  };
  const auto for_others = [](const ACL& entry) {
    return entry.perms == (ZOO_PERM_READ | ZOO_PERM_CREATE) && std::string_view(entry.id.scheme) == "world";
  };
  return std::ranges::count_if(entries, for_others) == 1 &&
         std::ranges::count_if(entries, for_a_group) == acl.count - 1;
}

zoo_op_t operation_for(const Step& step, const ACL_vector* acl) {
  zoo_op_t operation{};
  const char* path = step.path.c_str();
  const auto size = static_cast<int>(step.data.size());
  switch (step.kind) {
    case Step::Kind::kCheck:
      zoo_check_op_init(&operation, path, step.version);
      break;
    case Step::Kind::kCreate:
    case Step::Kind::kCreateEphemeral:
      zoo_create_op_init(&operation, path, step.data.data(), size, acl,
                         step.kind == Step::Kind::kCreate ? ZOO_PERSISTENT : ZOO_EPHEMERAL, nullptr, 0);
      break;
    case Step::Kind::kSet:
      zoo_set_op_init(&operation, path, step.data.data(), size, step.version, nullptr);
      break;
    case Step::Kind::kDelete:
      zoo_delete_op_init(&operation, path, step.version);
      break;
  }
  return operation;
}

// The library splits at the last colon, and would take the brackets of an IPv6 address for part of a name.
std::string library_form(const Address& server) { return server.host + ":" + std::to_string(server.port); }

clientid_t library_form(const Ticket& ticket) {
  clientid_t id{};
  id.client_id = ticket.id;
  std::ranges::copy(ticket.password, id.passwd);
  return id;
}

}  // namespace

// The state that the loop shares with the session's thread and the library's threads. It lives until all are
// done with it.
class Session::Client : public std::enable_shared_from_this<Client> {
 public:
  // A request in flight. The Client owns it, because the library may never call its completion when it
  // closes.
  struct Call {
    Client* client;
    OnReply done;
    std::vector<zoo_op_result_t> results;
    std::list<Call>::iterator place;
  };

  Client(Scheduler& loop, Secrets secrets, std::function<void(Event)> on_event)
      : loop_(&loop), secrets_(std::move(secrets)), on_event_(std::move(on_event)) {}

  // The body of the session's own thread.
  void keep_open(const SessionOptions& options) {
    name_this_thread("zookeeper");
    // The library would write some 85 lines a second while a server refuses it.
    static std::once_flag silenced;
    std::call_once(silenced, [] { zoo_set_debug_level(ZooLogLevel{}); });

    std::unique_lock lock(mutex_, std::defer_lock);
    const clientid_t resume = library_form(options.resume.value_or(Ticket{}));
    zhandle_t* opened = zookeeper_init(library_form(options.server).c_str(), on_watch,
                                       static_cast<int>(options.timeout.count()), &resume, this, 0);
    if (opened == nullptr) {
      report(Event::kUnreachable);
    } else {
      // Without this, the library's I/O thread calls the resolver on every pass.
      zoo_set_servers_resolution_delay(opened, -1);
      if (add_secret(opened, secrets_.current) && add_secret(opened, secrets_.old.value_or(""))) {
        post([this, opened] {
          handle_ = opened;
          greet();
        });
      } else {
        report(Event::kUnreachable);
      }

      lock.lock();
      changed_.wait(lock, [this] { return loop_ == nullptr; });
      lock.unlock();
      // On closing, the library drops unsent requests. It also takes any reply for the reply to its close, so
      // the server may never read the close. A synchronous request first waits for the last writes to finish.
      if (zoo_state(opened) == ZOO_CONNECTED_STATE) zoo_exists(opened, "/", 0, nullptr);
      zookeeper_close(opened);
    }
    lock.lock();
    closed_ = true;
    changed_.notify_all();
  }

  void close(Duration limit) {
    // Callbacks hold the loop's objects, so they must not be destroyed on another thread.
    on_event_ = nullptr;
    for (Call& call : calls_) call.done = nullptr;
    std::unique_lock lock(mutex_);
    loop_ = nullptr;
    changed_.notify_all();
    changed_.wait_for(lock, limit, [this] { return closed_; });
  }

  // `send` passes the Call to the library, and returns its result.
  template <typename Send>
  void request(OnReply done, Send send) {
    Call& call = calls_.emplace_front(Call{this, std::move(done)});
    call.place = calls_.begin();
    if (const int result = send(handle_, &call); result != ZOK) on_done(result, &call);
  }

  [[nodiscard]] const Secrets& secrets() const { return secrets_; }
  [[nodiscard]] bool accepted() const { return accepted_; }
  [[nodiscard]] Duration timeout() const { return timeout_; }
  [[nodiscard]] const Ticket& ticket() const { return ticket_; }

  static void on_done(int result, const void* call) { complete(call, reply_with(result)); }
  static void on_name(int result, const char* /*name*/, const void* call) { on_done(result, call); }
  static void on_stat(int result, const Stat* /*stat*/, const void* call) { on_done(result, call); }

  static void on_data(int result, const char* data, int size, const Stat* stat, const void* call) {
    Reply reply = reply_with(result);
    if (result == ZOK) reply.version = stat->version;
    if (result == ZOK && size > 0) reply.data.assign(data, size);
    complete(call, std::move(reply));
  }

  static void on_children(int result, const String_vector* names, const void* call) {
    Reply reply = reply_with(result);
    if (result == ZOK) reply.children.assign(names->data, names->data + names->count);
    complete(call, std::move(reply));
  }

  static void on_acl(int result, ACL_vector* acl, Stat* /*stat*/, const void* call) {
    Reply reply = reply_with(result);
    reply.shared = result == ZOK && is_shared(*acl);
    complete(call, std::move(reply));
  }

 private:
  static void on_watch(zhandle_t* /*handle*/, int type, int state, const char* /*path*/, void* context) {
    auto* client = static_cast<Client*>(context);
    if (type != ZOO_SESSION_EVENT) return client->report(Event::kChanged);
    client->accepted_ = state == ZOO_CONNECTED_STATE;
    if (state == ZOO_EXPIRED_SESSION_STATE) return client->report(Event::kExpired);
    if (state == ZOO_AUTH_FAILED_STATE) return client->report(Event::kSecretRejected);
    if (state != ZOO_CONNECTED_STATE) client->post([client] { client->on_disconnected(); });
  }

  static void on_greeting_reply(int result, const Stat* /*stat*/, const void* context) {
    auto* client = static_cast<Client*>(const_cast<void*>(context));
    client->post([client, result] { client->on_greeted(result); });
  }

  static void complete(const void* context, Reply reply) {
    auto* call = static_cast<Call*>(const_cast<void*>(context));
    call->client->post([call, reply = std::move(reply)]() mutable {
      const OnReply done = std::move(call->done);
      call->client->calls_.erase(call->place);
      if (done) done(std::move(reply));
    });
  }

  // From any thread. The task is dropped if the session is closed before it runs.
  void post(Task task) {
    const std::lock_guard lock(mutex_);
    if (loop_ == nullptr) return;
    loop_->post([self = shared_from_this(), task = std::move(task)] {
      if (self->on_event_) task();
    });
  }

  // The library drops the secret if its first attempt to connect has failed already. The handle would then
  // connect later without it, and be denied for as long as its session lasts.
  [[nodiscard]] static bool add_secret(zhandle_t* handle, const std::string& secret) {
    const std::string credentials = std::string(kDigestUser) + secret;
    return secret.empty() || zoo_add_auth(handle, "digest", credentials.data(),
                                          static_cast<int>(credentials.size()), nullptr, nullptr) == ZOK;
  }

  // The library has no event for a failed attempt to connect, and reports success before the server has seen
  // the secret. So a first request is sent, whose result shows both.
  void greet() {
    const int result = zoo_aexists(handle_, "/", 0, on_greeting_reply, this);
    if (result != ZOK) on_greeting_reply(result, nullptr, this);
  }

  void on_greeted(int result) {
    // The session is over, and on_watch() hears why.
    if (result == ZINVALIDSTATE || result == ZSESSIONEXPIRED || result == ZAUTHFAILED) return;
    if (result == ZSESSIONCLOSEDREQUIRESASLAUTH) return deliver(Event::kLoginRequired);
    // Newer servers apply the root's ACL to this request.
    if (result != ZOK && result != ZNOAUTH) return deliver(Event::kUnreachable);
    connected_ = true;
    timeout_ = Duration{zoo_recv_timeout(handle_)};
    const clientid_t* id = zoo_client_id(handle_);
    ticket_.id = id->client_id;
    std::ranges::copy(id->passwd, ticket_.password.begin());
    deliver(Event::kConnected);
  }

  void on_disconnected() {
    if (!std::exchange(connected_, false)) return;
    greet();
    deliver(Event::kDisconnected);
  }

  void report(Event event) {
    post([this, event] { deliver(event); });
  }

  void deliver(Event event) {
    // A copy, since the handler may close the session.
    if (const auto handler = on_event_) handler(event);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Scheduler* loop_;  // Null once the session is to end.
  bool closed_ = false;
  std::atomic<bool> accepted_ = false;
  const Secrets secrets_;

  // The rest belongs to the loop.
  zhandle_t* handle_ = nullptr;
  std::function<void(Event)> on_event_;
  bool connected_ = false;
  Duration timeout_{};
  Ticket ticket_;
  std::list<Call> calls_;
};

Session::Session(Scheduler& loop, SessionOptions options, std::function<void(Event)> on_event)
    : client_(std::make_shared<Client>(loop, options.secrets, std::move(on_event))) {
  // Detached, because nothing may wait for a frozen server.
  std::thread([client = client_, options = std::move(options)] { client->keep_open(options); }).detach();
}

Session::~Session() { close(0ms); }

void Session::close(Duration limit) { client_->close(limit); }

bool Session::accepted() const { return client_->accepted(); }

Duration Session::timeout() const { return client_->timeout(); }

Ticket Session::ticket() const { return client_->ticket(); }

void Session::sync(OnReply done) {
  client_->request(std::move(done),
                   [](auto* handle, auto* call) { return zoo_async(handle, "/", Client::on_name, call); });
}

void Session::watch(const std::string& path, OnReply done) {
  client_->request(std::move(done), [&](auto* handle, auto* call) {
    return zoo_aexists(handle, path.c_str(), 1, Client::on_stat, call);
  });
}

void Session::get(const std::string& path, OnReply done) {
  client_->request(std::move(done), [&](auto* handle, auto* call) {
    return zoo_aget(handle, path.c_str(), 1, Client::on_data, call);
  });
}

void Session::list(const std::string& path, OnReply done) {
  client_->request(std::move(done), [&](auto* handle, auto* call) {
    return zoo_aget_children(handle, path.c_str(), 1, Client::on_children, call);
  });
}

void Session::create_folder(const std::string& path, Access access, OnReply done) {
  client_->request(std::move(done), [&](auto* handle, auto* call) {
    return zoo_acreate(handle, path.c_str(), "", 0, acl_for(access, client_->secrets()), ZOO_PERSISTENT,
                       Client::on_name, call);
  });
}

void Session::read_access(const std::string& path, OnReply done) {
  client_->request(std::move(done), [&](auto* handle, auto* call) {
    return zoo_aget_acl(handle, path.c_str(), Client::on_acl, call);
  });
}

bool Session::has_secret() const {
  return !client_->secrets().current.empty() || !client_->secrets().old.value_or("").empty();
}

void Session::protect(const std::string& path, Access access) {
  if (!has_secret()) return;
  client_->request(nullptr, [&](auto* handle, auto* call) {
    return zoo_aset_acl(handle, path.c_str(), -1, acl_for(access, client_->secrets()), Client::on_done, call);
  });
}

void Session::write(const std::vector<Step>& steps, OnReply done) {
  std::vector<zoo_op_t> operations;
  operations.reserve(steps.size());
  for (const Step& step : steps)
    operations.push_back(operation_for(step, acl_for(Access::kGroup, client_->secrets())));
  client_->request(std::move(done), [&](auto* handle, auto* call) {
    // Never read: in a failed write, the steps that were undone report success.
    call->results.resize(steps.size());
    return zoo_amulti(handle, static_cast<int>(steps.size()), operations.data(), call->results.data(),
                      Client::on_done, call);
  });
}

}  // namespace baton::zk
