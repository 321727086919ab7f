#pragma once

#include <string>

#include "journal/journal_state.h"
#include "quorum/record.h"
#include "replication/messages.h"

// What a member tells its operator while it waits, or warns of: the cause, and the command that helps if
// there is one.
namespace baton::reason {

std::string standalone();
std::string live(const Activation& current, const message::GroupReport& group, bool require_backup);
// To follow live(). Empty without names.
std::string on_probation(const std::vector<std::string>& names);

std::string disk_stalled();
std::string no_zookeeper(const std::string& error);
std::string asking(const Address& peer);
std::string refused(const Address& peer, const std::string& cause);

std::string awaiting_first_start();
std::string peer_unasked(const Address& peer);
std::string peer_has_messages(const std::string& peer);
std::string record_lost(const std::string& group, const JournalState& state);
std::string record_lost_while_in_sync();
std::string peer_outlived_record(const JournalState& state, const std::string& peer, const JournalId& theirs);

std::string peer_is_current(const std::string& peer);
std::string stale(const JournalState& state, const Record& record);
std::string foreign(const JournalState& state, const JournalId& groups);
std::string ahead_of_record(const JournalState& state, const Record& record);
std::string log_ahead_of_record(const JournalState& state, const Record& record);
std::string ahead_of_live(const JournalState& state, const std::string& live, Sequence sequence);
std::string peer_ahead_of_record(const std::string& peer, Sequence sequence, const Record& record);
std::string clone(const std::string& live, const JournalState& state);

std::string leaving_role_to_another();
std::string live_not_ready(const std::string& live);
std::string spare(const std::string& live, const std::string& follower);
std::string level_too_high(const std::string& live, FeatureLevel level);
// The first release shows no reason from a live member, but it does show the name of that member's follower,
// in the sentence of spare(). This text completes that sentence.
std::string too_old_as_follower_name(FeatureLevel level);
std::string follower_too_old(const std::string& follower, FeatureLevel reads, FeatureLevel level);
std::string holder_unreachable(const Registration& holder);
std::string holder_rejects(const std::string& holder);
std::string peer_has_longer_log(const std::string& peer);
std::string lost_committed(const std::string& peer);

// These return clauses that say why a member could not advance, or could not serve afterwards.
std::string no_record_at(const std::string& zookeeper);
std::string other_record_at(const std::string& zookeeper, const JournalState& state, const Record& record);
std::string no_lock_at(const std::string& zookeeper, const std::string& live);
std::string could_not_serve(const std::string& failure);

std::string cannot_take_over(const std::string& backup, const std::string& hindrance);
std::string cannot_go_on_alone(const std::string& hindrance);
// Empty unless the offset is large enough to matter.
std::string clocks_differ(const std::string& partner, Duration offset);

}  // namespace baton::reason
