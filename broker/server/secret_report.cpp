#include "broker/server/secret_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace baton {
namespace {

// Not even a digest may reach an answer, since it would let a reader test guesses.
class SecretLetters {
 public:
  std::string of(const std::string& digest) {
    constexpr std::size_t kLetters = 26;
    if (digest.empty()) return "none";
    const std::size_t place = places_.try_emplace(digest, places_.size()).first->second;
    return std::string(1 + place / kLetters, static_cast<char>('A' + place % kLetters));
  }

 private:
  std::map<std::string, std::size_t> places_;
};

Secrets digests_of(const MemberSecrets& member, const std::string& key) {
  const auto found = member.digests.find(key);
  return found == member.digests.end() ? Secrets{} : found->second;
}

std::string verdict_on(const std::string& key, bool changing, bool agreed) {
  if (!agreed)
    return changing ? "Keep the old secret." : "The members are not known to have the same secret.";
  if (!changing) return "Every member has the same secret, and no old one.";
  if (key != kGatewaySecretKey) return "Every member has the new secret. The old one can be removed.";
  return "Every member has the new secret. The old one can be removed once every site that gateways connect "
         "to "
         "this one says so too.";
}

// Null if none of the members has such a secret.
Json compare_secret(const std::string& key, std::vector<MemberSecrets> members) {
  // Each site has a ZooKeeper of its own.
  if (key == kZooKeeperSecretKey)
    std::erase_if(members, [](const auto& member) { return member.other_site; });
  if (std::ranges::all_of(members, [&](const auto& member) { return digests_of(member, key) == Secrets{}; }))
    return {};

  // A member that has an old secret has been given the new one.
  const auto changed = std::ranges::find_if(
      members, [&](const auto& member) { return digests_of(member, key).old.has_value(); });
  const bool changing = changed != members.end();
  const MemberSecrets& model = changing ? *changed : members.front();
  std::vector<std::string> obstacles;
  for (const MemberSecrets& member : members) {
    if (!member.error.empty()) {
      obstacles.push_back(fmt::format("{} could not be asked: {}.", member.name, member.error));
    } else if (digests_of(member, key).current != digests_of(model, key).current) {
      obstacles.push_back(fmt::format("{} does not use the same {} as {}.", member.name, key, model.name));
    }
    if (key == kZooKeeperSecretKey && member.zookeeper_refuses)
      obstacles.push_back(fmt::format(
          "ZooKeeper has not taken the {} in the settings of {}. Its log says why.", key, member.name));
    if (key == kGatewaySecretKey)
      obstacles.insert(obstacles.end(), member.gateway_obstacles.begin(), member.gateway_obstacles.end());
  }
  return {{"key", key},
          {"changing", changing},
          {"agreed", obstacles.empty()},
          {"verdict", verdict_on(key, changing, obstacles.empty())},
          {"obstacles", obstacles}};
}

}  // namespace

Json secret_report(const std::vector<MemberSecrets>& members) {
  Json rows = Json::array();
  for (const MemberSecrets& member : members)
    rows.push_back({{"name", member.name},
                    {"other_site", member.other_site},
                    {"error", admin::text_or_null(member.error)},
                    {"secrets", Json::object()}});

  Json secrets = Json::array();
  SecretLetters letters;
  bool agreed = true;
  for (const std::string key : {kGroupSecretKey, kZooKeeperSecretKey, kGatewaySecretKey}) {
    const Json secret = compare_secret(key, members);
    if (secret.is_null()) continue;
    secrets.push_back(secret);
    agreed = agreed && secret.at("agreed") == true;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!members[i].error.empty()) continue;
      const Secrets digests = digests_of(members[i], key);
      rows[i]["secrets"][key] = {{"current", letters.of(digests.current)},
                                 {"old", digests.old ? Json(letters.of(*digests.old)) : Json()}};
    }
  }
  return {{"agreed", agreed}, {"secrets", secrets}, {"members", rows}};
}

}  // namespace baton
