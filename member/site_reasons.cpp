#include "member/site_reasons.h"

#include <fmt/core.h>

namespace baton::reason {

std::string record_of_other_site(const std::string& ours, const std::string& theirs) {
  return fmt::format(
      "This member is of site {}, but the record that it finds is that of site {}. Check ha.site.name. Each "
      "site needs its "
      "own ZooKeeper, or its own chroot in ha.zookeeper.",
      ours, theirs);
}

std::string record_without_site() {
  return "This member is to start as a standby, but finds the record of a serving group that names no site. "
         "Each site "
         "needs its own ZooKeeper, or its own chroot in ha.zookeeper.";
}

std::string standby_without_settings(const std::string& site) {
  return fmt::format(
      "The record says that site {} does not serve, and this member has no [ha.site]. Add that to its "
      "settings.",
      site);
}

std::string remote_is_own_site(const Address& remote, const std::string& site) {
  return fmt::format(
      "{} in ha.site.remote is of site {}, as this member is. List the other site's members there, and give "
      "each site its own name.",
      remote.text(), site);
}

std::string remote_without_settings(const std::string& live) {
  return fmt::format(
      "{} is live at the other site, but takes no standby. Upgrade Baton there if it is the first release, "
      "add [ha.site] to its settings, and restart it.",
      live);
}

std::string remote_serves_other_journal(const std::string& live) {
  return fmt::format(
      "{} is live at the other site with another journal, so neither site is the other's standby. To give up "
      "one site's journal, "
      "stop its members, run `baton journal rejoin` on each, start them, and run `baton site follow` there.",
      live);
}

std::string remote_at_level_1(const std::string& live) {
  return fmt::format(
      "{} is live at the other site, with a journal at feature level 1. Run `baton upgrade finish` there.",
      live);
}

std::string standalone_without_record() {
  return "This data directory has no record of whether its site serves, as after a restore. To serve from "
         "it, stop this "
         "broker and run `baton quorum force`. To make it the standby of the other site, run `baton site "
         "follow`.";
}

std::string asking_other_site() { return "Asking the other site whether it serves."; }

std::string deposed(const Epoch& by) {
  return fmt::format(
      "This site has stopped serving, because site {} was promoted (epoch {}). Run `baton site follow` to "
      "make it the "
      "standby. What it had not shipped is then kept under saved/.",
      by.site, by.number);
}

std::string standby_ahead_of_live(const std::string& live, const std::string& site) {
  return fmt::format(
      "{} is live at site {}, but its journal is older than this one. If that lasts, either stop that site "
      "and run `baton site "
      "promote` here, or stop this member and run `baton journal rejoin` to follow it anyway.",
      live, site);
}

std::string source_away(const std::string& why) {
  return fmt::format(
      "No member of the other site answers as live ({}). If that site is lost, run `baton site promote` "
      "here.",
      why);
}

std::string may_follow(const std::string& live) {
  return fmt::format(
      "This member has no current journal, and {} is live at the other site. Run `baton site follow` to make "
      "this site its standby.",
      live);
}

std::string nobody_serves(const std::string& other_site) {
  return fmt::format(
      "Neither this site nor site {} serves. Run `baton site promote` at the one that is to serve.",
      other_site);
}

std::string stepped_down_for(const std::string& site) {
  return fmt::format(
      "This site has stepped down for site {0}, which does not answer as live yet. It goes live by itself "
      "once it hears of "
      "that. To undo the switchover instead, run `baton site promote` here.",
      site);
}

std::string awaiting_successor(const std::string& source) {
  return fmt::format(
      "Site {0} has stepped down for this one. Waiting for the member that has its last entry to go live. If "
      "that member is "
      "lost, run `baton site promote` at site {0} to undo the switchover.",
      source);
}

}  // namespace baton::reason
