#pragma once

#include "broker/admin/json.h"
#include "config/settings.h"
#include "member/member.h"

// A member and its group as the API shows them.
namespace baton::admin {

// Null if no checkpoint is on its way.
Json checkpoint_json(std::uint64_t done_bytes, std::uint64_t total_bytes);
Json registration_json(const Registration& member);
Json activation_json(const Activation& activation);
// Null once the upgrade is finished.
Json upgrade_json(const UpgradeStatus& status);

// The part of the status that the event stream sends whenever it changes.
Json status_event_json(const Member& member, const config::Settings& settings);
// The whole status: the same, plus the figures that change with every message.
Json status_json(const Member& member, const config::Settings& settings);

}  // namespace baton::admin
