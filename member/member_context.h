#pragma once

#include <cstdint>

#include "config/ha_settings.h"
#include "member/member_counters.h"
#include "member/service.h"
#include "net/link.h"
#include "quorum/advance.h"

namespace baton {

// Everything that a group member's state machines use. The simulator supplies its own.
struct MemberContext {
  Claimant claimant;
  net::Dialer& dialer;
  Service& service;
  MemberCounters& counters;
  config::HaSettings ha;
  std::uint64_t checkpoint_rate;
  std::uint64_t process;  // See message::PeerStatus.
  ClientAddresses client_addresses;

  [[nodiscard]] Scheduler& loop() const { return claimant.loop; }
  [[nodiscard]] Log& log() const { return claimant.log; }
  [[nodiscard]] Quorum& quorum() const { return claimant.quorum; }
  [[nodiscard]] bool primary() const { return ha.role == config::Role::kPrimary; }
  // Covers a survey, a handover and an advance at either site.
  [[nodiscard]] Duration site_request_timeout() const { return 12 * ha.failure_timeout + 10s; }
  [[nodiscard]] LinkOptions link_options() const {
    return {ha.failure_timeout, checkpoint_rate, primary(), counters, ha.site.name, client_addresses};
  }
};

}  // namespace baton
