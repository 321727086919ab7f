#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/scheduler.h"
#include "base/secrets.h"

namespace baton::zk {

enum class Code {
  kOk,
  kNoNode,
  kConflict,  // The znode exists already, or has another version.
  kDenied,    // By an ACL.
  kUnknown,   // Any other failure. A write may have landed.
};

struct Reply {
  Code code = Code::kUnknown;
  std::string cause;  // In the client library's words.
  std::string data;
  std::int32_t version = 0;
  std::vector<std::string> children;
  bool shared = false;  // From Session::read_access(): the znode has Access::kShared, with whichever secret.
};

// Who may use a new znode. If the current secret or the old one is none, anyone may do anything.
enum class Access {
  kGroup,   // Those who know either secret.
  kShared,  // Others too may list it and add children, but remove none.
};

// One step of an atomic write. What it creates has Access::kGroup.
struct Step {
  enum class Kind { kCheck, kCreate, kCreateEphemeral, kSet, kDelete };

  Kind kind;
  std::string path;
  std::string data;
  std::int32_t version = -1;  // Any.
};

// What a server needs to resume a session that was opened elsewhere.
struct Ticket {
  std::int64_t id = 0;
  std::array<char, 16> password{};
};

struct SessionOptions {
  Address server;  // With an IP address, not a name.
  Secrets secrets;
  Duration timeout{};
  std::optional<Ticket> resume;
};

// One handle of the C client, which talks to one server. It is opened and closed on a thread of its own,
// because both can block. The server executes requests in the order in which they are made. Replies and
// events arrive on the loop, never inside a call and never after destruction.
class Session {
 public:
  enum class Event {
    kConnected,     // The server has answered a request. Others may be made from now on.
    kDisconnected,  // The library tries the same server once more.
    kChanged,       // A znode that was read has changed.
    // After any of the events below, the owner must destroy the Session.
    kUnreachable,
    kExpired,
    // The server has no digest authentication. (One that has it accepts even a wrong secret.)
    kSecretRejected,
    kLoginRequired,  // The server insists on a kind of authentication that was not given.
  };
  using OnReply = std::function<void(Reply)>;

  Session(Scheduler& loop, SessionOptions options, std::function<void(Event)> on_event);
  // Ends the session if it is connected, and otherwise leaves it to be resumed or to expire.
  ~Session();

  // Ends the session, and waits up to `limit` for that. Only destruction may follow.
  void close(Duration limit);
  // The server has taken the session, though kConnected may be still to come. Closing would end the session.
  [[nodiscard]] bool accepted() const;
  // These two are known from the first kConnected on. The server may have changed the timeout.
  [[nodiscard]] Duration timeout() const;
  [[nodiscard]] Ticket ticket() const;

  // Lets the server catch up with its leader before it executes the next request.
  void sync(OnReply done);
  // These three leave a watch: `watch` always, the others if the znode exists.
  void watch(const std::string& path, OnReply done);
  void get(const std::string& path, OnReply done);
  void list(const std::string& path, OnReply done);

  void create_folder(const std::string& path, Access access, OnReply done);
  void read_access(const std::string& path, OnReply done);
  // Replaces an existing znode's ACL. Does nothing without any secret.
  void protect(const std::string& path, Access access);
  [[nodiscard]] bool has_secret() const;
  void write(const std::vector<Step>& steps, OnReply done);

 private:
  class Client;
  std::shared_ptr<Client> client_;
};

}  // namespace baton::zk
