#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace baton::session {

class Client;

// What a client asks of its client ID.
enum class IdClaim {
  kShared,       // Other connections may have it too.
  kExclusive,    // While this connection has it, others are refused.
  kReplaceable,  // The same, but a later connection of the same user takes it over.
};

// Which client IDs are in use. An ID that any of its connections claims for itself has only one.
class ClientIds {
 public:
  struct Verdict {
    bool allowed = true;
    Client* replaces = nullptr;  // Must be closed first.
  };

  [[nodiscard]] Verdict judge(const std::string& id, IdClaim claim, const std::string& user) const;
  void add(const std::string& id, IdClaim claim, const std::string& user, Client& client);
  void remove(const std::string& id);

 private:
  struct Use {
    std::uint64_t connections = 0;
    IdClaim claim = IdClaim::kShared;
    // These two count only if the claim is not kShared.
    std::string user;
    Client* holder = nullptr;
  };

  std::unordered_map<std::string, Use> uses_;
};

}  // namespace baton::session
