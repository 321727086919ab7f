#include "member/recovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace baton {
namespace {

constexpr const char* kOnlyForce =
    "Compare the journals with `baton journal age`. `baton quorum force` goes on without proof, and can lose "
    "acknowledged messages";

std::string not_asked(const std::string& member) {
  return fmt::format("{}, and may have a newer journal. Start it and try again. If it is lost for good: {}",
                     member, kOnlyForce);
}

std::string not_asked(const Peer& peer) {
  return not_asked(fmt::format("{} could not be asked ({})", peer.address.text(), peer.answer->cause));
}

std::string doubt_from_peer(const JournalState& state, const QuorumView& view, const Peer& peer) {
  if (!peer.answer->status) return not_asked(peer);
  const message::PeerStatus& theirs = *peer.answer->status;
  const std::string& name = peer.answer->name;
  if (theirs.live) return fmt::format("{} is live. `baton quorum repair` there writes a lost record", name);
  // A member that still reaches the former record could go live by that.
  if (std::ranges::count(view.members, theirs.marks.member_id, &Registration::member_id) == 0)
    return fmt::format(
        "{} has not registered in this ZooKeeper. Start it with the same ha.zookeeper and "
        "ha.zookeeper_secret",
        name);
  if (theirs.journal_id != state.journal_id || !theirs.marks.held ||
      theirs.marks.member_id == state.marks.member_id)
    return fmt::format(
        "the data of {} was replaced or never in sync, so it cannot show how far it had come. {}", name,
        kOnlyForce);

  const Version& ours = *state.marks.held;
  const Version& held = *theirs.marks.held;
  const auto forces = forces_in(state.history);
  if (std::pair(held.sequence, theirs.last) > std::pair(ours.sequence, state.last) ||
      theirs.committed > state.last)
    return fmt::format(
        "the journal of {0} is newer, at sequence {1} and entry {2}. Start this member, stop {0}, and run "
        "the "
        "command there",
        name, number(held.sequence), number(theirs.last));
  // A force can lower the sequence, so the journal with the higher one need not be the newer.
  const bool forced_apart = std::ranges::any_of(
      theirs.forces, [&](const Version& forced) { return std::ranges::count(forces, forced) == 0; });
  if (forced_apart || (held.sequence == ours.sequence && held != ours))
    return fmt::format("this journal and that of {} have parted at an earlier `baton quorum force`. {}", name,
                       kOnlyForce);
  return "";
}

}  // namespace

std::string doubt_about_recovery(const std::string& name, const JournalState& state,
                                 const std::vector<RosterEntry>& roster, const Situation& situation) {
  if (!state.marks.held || state.history.empty() || state.lacks_messages())
    return "this journal is empty, rejoined or was still catching up. Run the command on another member";
  // The lost record may have been the only one to say that this site has stepped down.
  if (!situation.site.name.empty())
    return fmt::format(
        "the other site may be about to serve, which only the lost record could show. Check `baton site "
        "status` there. {}",
        kOnlyForce);
  // The first release keeps no roster, so a member may have served of which this journal knows nothing.
  if (state.feature_level() < FeatureLevel::k2)
    return fmt::format(
        "the journal is at feature level 1, which does not list every member that has held a copy. {}",
        kOnlyForce);
  for (const Peer& peer : situation.peers)
    if (std::string doubt = doubt_from_peer(state, *situation.read->view, peer); !doubt.empty()) return doubt;

  // A member that joined without being in ha.peers is known only from the journal. One that was rebuilt under
  // its old name has got in sync since, so its former data is outdated.
  const auto accounted_for = [&](const std::string& member) {
    return member == name || std::ranges::any_of(situation.peers, [&](const Peer& peer) {
             return peer.answer->name == member;
           });
  };
  for (const RosterEntry& entry : roster) {
    if (entry.copy_at && !accounted_for(entry.name))
      return not_asked(fmt::format("{} has held a copy but is not running", entry.name));
  }
  const Activation& last = state.history.back();
  if (last.version != state.marks.held || !accounted_for(last.member_name))
    return not_asked(fmt::format("{} was live at sequence {} but does not answer with that journal",
                                 last.member_name, number(last.version.sequence)));
  return situation.peers.empty() ? not_asked("any other member is unknown, since ha.peers is empty") : "";
}

}  // namespace baton
