#pragma once

#include <string>

#include "base/address.h"
#include "journal/site_role.h"

// What a member with [ha.site] tells its operator while it waits: the cause, and the command that helps.
namespace baton::reason {

// Of settings that do not fit.
std::string record_of_other_site(const std::string& ours, const std::string& theirs);
std::string record_without_site();
std::string standby_without_settings(const std::string& site);
std::string remote_is_own_site(const Address& remote, const std::string& site);
std::string remote_without_settings(const std::string& live);
std::string remote_serves_other_journal(const std::string& live);
std::string remote_at_level_1(const std::string& live);
std::string standalone_without_record();

std::string asking_other_site();
std::string deposed(const Epoch& by);
std::string standby_ahead_of_live(const std::string& live, const std::string& site);
// `why` says what became of asking one of its members.
std::string source_away(const std::string& why);
std::string may_follow(const std::string& live);
std::string nobody_serves(const std::string& other_site);
std::string stepped_down_for(const std::string& site);
std::string awaiting_successor(const std::string& source);

}  // namespace baton::reason
