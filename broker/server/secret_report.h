#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/secrets.h"
#include "broker/admin/json.h"

namespace baton {

inline constexpr const char* kGroupSecretKey = "ha.secret";
inline constexpr const char* kZooKeeperSecretKey = "ha.zookeeper_secret";
inline constexpr const char* kGatewaySecretKey = "gateway.secret";

// What one member has said of its secrets.
struct MemberSecrets {
  std::string name;  // Its address, if the name is unknown.
  bool other_site = false;
  std::string error;                       // Why it has not answered.
  std::map<std::string, Secrets> digests;  // By key. They are equal for equal secrets, and empty for none.
  std::vector<std::string> gateway_obstacles;  // One for each gateway whose receiver may lack its secret.
  bool zookeeper_refuses = false;
};

// The answer to GET /api/config/secrets. A letter stands for each secret. `members` starts with the one
// asked.
Json secret_report(const std::vector<MemberSecrets>& members);

}  // namespace baton
