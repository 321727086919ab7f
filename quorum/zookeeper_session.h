#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/scheduler.h"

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
};

// Who may use a new znode. Without a secret, anyone may do anything.
enum class Access {
  kGroup,   // Those who know the secret.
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

// One handle of the C client, and so at most one session. It is opened and closed on a thread of its own,
// because both can block. The server executes requests in the order in which they are made. Replies and
// events arrive on the loop, never inside a call and never after destruction.
class Session {
 public:
  enum class Event {
    kOpened,        // The names are resolved, and it is trying to connect.
    kUnresolved,    // No name resolves. This is the last event.
    kConnected,     // Requests may be made from now on.
    kDisconnected,  // It keeps trying, for ever.
    kExpired,       // This is the last event.
    kChanged,       // A znode that was read has changed.
  };
  using OnReply = std::function<void(Reply)>;

  Session(Scheduler& loop, std::string hosts, std::string secret, Duration timeout,
          std::function<void(Event)> on_event);
  ~Session();

  // Ends the session, and waits up to `limit` for that. Only destruction may follow.
  void close(Duration limit);
  // The server may have changed the one that was asked for.
  [[nodiscard]] Duration timeout() const;

  // Lets the server catch up with its leader before it executes the next request.
  void sync(OnReply done);
  // These three leave a watch: `watch` always, the others if the znode exists.
  void watch(const std::string& path, OnReply done);
  void get(const std::string& path, OnReply done);
  void list(const std::string& path, OnReply done);

  void create_folder(const std::string& path, Access access, OnReply done);
  // Gives an existing znode Access::kGroup. Does nothing without a secret.
  void protect(const std::string& path);
  void write(const std::vector<Step>& steps, OnReply done);

 private:
  class Client;
  std::shared_ptr<Client> client_;
};

}  // namespace baton::zk
