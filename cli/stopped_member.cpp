#include "cli/stopped_member.h"

#include <algorithm>
#include <set>
#include <utility>

#include "broker/server/certificates.h"
#include "cli/journal_target.h"
#include "net/link_dialer.h"
#include "quorum/advance.h"

namespace baton::cli {

StoppedMember::StoppedMember(config::Settings settings)
    : settings_(std::move(settings)), session_(*settings_.ha) {
  check_owner(settings_.data_dir);
  // A directory is made only once the operator has agreed.
  if (journal::has_journal(settings_.data_dir)) open();
  view_ = session_.view();
}

std::vector<AskedPeer> StoppedMember::ask_peers() {
  const config::HaSettings& ha = *settings_.ha;
  std::set<Address> addresses(ha.peers.begin(), ha.peers.end());
  for (const Registration& member : view_.members) {
    if (member.endpoints.member) addresses.insert(*member.endpoints.member);
  }
  if (settings_.advertise.member) addresses.erase(*settings_.advertise.member);
  std::vector<AskedPeer> peers = ask(addresses);
  for (const AskedPeer& peer : peers) peers_level_ = std::min(peers_level_, peer.answer.highest_level);
  return peers;
}

std::vector<AskedPeer> StoppedMember::ask_other_site() {
  const std::vector<Address>& remote = settings_.ha->site.remote;
  return ask({remote.begin(), remote.end()});
}

std::vector<AskedPeer> StoppedMember::ask(const std::set<Address>& addresses) {
  const config::HaSettings& ha = *settings_.ha;
  const net::Identity identity{ha.group, settings_.name, state().marks.member_id, state().journal_id};
  net::LinkDialer dialer(session_.loop(), {[&] { return net::Identity(identity); },
                                           std::make_shared<net::LinkSecrets>(ha.secrets()),
                                           Certificates(settings_).member_dialer});
  std::vector<AskedPeer> peers;
  std::vector<Handle> probes;
  probes.reserve(addresses.size());
  for (const Address& address : addresses) {
    probes.push_back(probe(session_.loop(), dialer, address, {.group = ha.group}, ha.failure_timeout,
                           [&](ProbeAnswer answer, std::unique_ptr<net::Link> /*link*/) {
                             peers.push_back({address, std::move(answer)});
                           }));
  }
  session_.wait([&] { return peers.size() == addresses.size(); });
  return peers;
}

std::vector<RosterEntry> StoppedMember::roster() {
  if (!journal_) return {};
  std::optional<Tables::Values> rows;
  journal_->log().tables().get(Table::kState, {std::string(Roster::kKey)},
                               [&rows](Tables::Values values) { rows = std::move(values); });
  wait([&rows] { return rows.has_value(); });
  const auto stored = rows->front() ? Roster::decode(*rows->front()) : Roster{};
  if (!stored) throw Error("the journal's roster of members is damaged");
  return stored->entries();
}

void StoppedMember::advance(Cause cause) {
  if (!journal_) open();
  if (cause != Cause::kForced && state().marks.in_group) throw Error("the data directory changed meanwhile");
  // A former standby that was catching up keeps only what is whole.
  if (const auto whole = state().whole_point(); whole && state().lacks_messages()) {
    bool cut = false;
    journal_->log().follow(state().journal_id, whole->index, [&cut] { cut = true; });
    wait([&cut] { return cut; });
  }
  std::optional<std::string> error;
  const Advance advance({session_.loop(),
                         journal_->log(),
                         session_.quorum(),
                         {state().marks.member_id, settings_.name},
                         settings_.ha->site.name},
                        view_, {cause, peers_level_}, [&](const std::string& given) { error = given; });
  wait([&] { return error.has_value(); });
  if (!error->empty()) throw Error("{}. `baton quorum show` says how the record stands now", *error);
}

void StoppedMember::open() {
  try {
    journal_.emplace(
        session_.loop(),
        JournalOptions{settings_.data_dir, settings_.journal.log_retention,
                       settings_.journal.saved_retention},
        Journal::Events{[this] { opened_ = true; }, [this](const std::string& cause) { failure_ = cause; }});
  } catch (const journal::InUse& error) {
    throw Error("{}. Stop the member first", error.what());
  }
  wait([this] { return opened_; });
}

void StoppedMember::wait(const std::function<bool()>& done) {
  session_.wait([&] { return failure_ || done(); });
  if (failure_) throw Error("{}", *failure_);
}

}  // namespace baton::cli
