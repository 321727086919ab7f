#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "broker/gateway/gateways.h"
#include "broker/server/secret_report.h"
#include "config/settings.h"
#include "member/member.h"

namespace baton {

// Asks every known member of both sites which secrets it uses now, and answers the same question from them.
// An open link says nothing of that, since it outlasts the secret that it was opened with.
class SecretCheck {
 public:
  struct Sources {
    Scheduler& loop;
    const config::Settings& settings;
    const Member& member;
    const gateway::Gateways& gateways;
    net::Dialer& member_dialer;
    net::Dialer& gateway_dialer;
  };

  explicit SecretCheck(const Sources& sources);
  ~SecretCheck();

  // Reports within kMemberTimeout, this member first.
  void ask_all(std::function<void(const std::vector<MemberSecrets>&)> done);
  [[nodiscard]] bool full() const { return surveys_.size() >= kMaxAtOnce; }
  // Takes a link that a peer dialled for Purpose::kSecretCheck.
  void accept(std::unique_ptr<net::Link> link);

 private:
  static constexpr std::size_t kMaxAtOnce = 8;
  static constexpr Duration kGatewayTimeout = 2s;
  static constexpr Duration kMemberTimeout = 5s;

  class OwnAnswer;
  class Survey;
  struct Asker;

  const Sources sources_;
  std::list<Survey> surveys_;
  std::list<Asker> askers_;
};

}  // namespace baton
