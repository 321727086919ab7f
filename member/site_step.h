#pragma once

#include <optional>

#include "member/next_step.h"

// The part of next_step() that concerns two sites.
namespace baton {

// Whether a journal belongs to a standby, for when no record says so.
bool is_standby_journal(const JournalState& state, const config::SiteSettings& site);

// The highest epoch of that journal at the other site.
Epoch remote_epoch(const Situation& situation, const JournalId& journal_id);
// The other site's live member. Of several, the one that went live last.
std::optional<std::size_t> find_live_remote(const Situation& situation);

// Set if the record is another site's, or if the other site has been promoted.
std::optional<NextStep> site_overrules(const JournalState& state, const Situation& situation);
// Without a record. Empty if the member is to go on as if there were no other site.
std::optional<NextStep> site_without_record(const JournalState& state, const Situation& situation);
// With a record that says that this site does not serve.
NextStep standby_step(const JournalState& state, const Situation& situation);

}  // namespace baton
