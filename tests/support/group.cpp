#include "tests/support/group.h"

#include <algorithm>

#include "base/assert.h"
#include "base/error.h"

namespace baton::test {

Group::Group(GroupOptions options) : options_(std::move(options)) {
  if (!options_.zookeeper) options_.zookeeper = std::make_shared<ZooKeeper>();
}

Member& Group::add(const std::string& name, const std::string& role) {
  Seat& seat = seats_.emplace_back(Seat{.member = std::make_unique<Member>(name)});
  Member& member = *seat.member;
  member.set("ha.group", options_.name).set("ha.role", role).set("ha.secret", "shared by the group");
  member.set("ha.session_timeout", fmt::format("{}ms", options_.session_timeout.count()));
  member.set("ha.failure_timeout", fmt::format("{}ms", options_.failure_timeout.count()));
  member.set_toml("ha.failback", options_.failback ? "true" : "false");
  member.set("ha.zookeeper", zookeeper().hosts());

  if (options_.proxied) {
    seat.member_proxy = std::make_unique<Proxy>(member.member);
    member.set("advertise.member", seat.member_proxy->address().text());
    std::string hosts;
    for (std::size_t node = 0; node < zookeeper().size(); ++node) {
      seat.zookeeper_proxies.push_back(std::make_unique<Proxy>(zookeeper().address(node)));
      hosts += (node == 0 ? "" : ",") + seat.zookeeper_proxies.back()->address().text();
    }
    member.set("ha.zookeeper", hosts);
  }

  for (const Seat& own : seats_) {
    std::string peers;
    for (const Seat& other : seats_) {
      const Address& address = other.member_proxy ? other.member_proxy->address() : other.member->member;
      if (&other != &own) peers += fmt::format("\"{}\",", address.text());
    }
    own.member->set_toml("ha.peers", "[" + peers + "]");
  }
  return member;
}

std::vector<Member*> Group::members() const {
  std::vector<Member*> all;
  all.reserve(seats_.size());
  for (const Seat& seat : seats_) all.push_back(seat.member.get());
  return all;
}

std::vector<Address> Group::amqp_addresses() const {
  std::vector<Address> addresses;
  addresses.reserve(seats_.size());
  for (const Seat& seat : seats_) addresses.push_back(seat.member->amqp);
  return addresses;
}

std::string Group::urls() const {
  std::string list;
  for (const Seat& seat : seats_) list += (list.empty() ? "" : ",") + seat.member->url();
  return list;
}

Member& Group::wait_until_in_sync() {
  Member* live = nullptr;
  std::string seen;
  const bool reached = eventually([&] {
    live = nullptr;
    seen.clear();
    std::uint64_t live_sequence = 0;
    std::uint64_t backup_sequence = 0;
    for (Member* member : members()) {
      if (!member->running()) continue;
      const Status status = member->status();
      seen += fmt::format("\n{} is {}: {}", member->name, status.state, status.reason);
      if (status.state == "in-sync") backup_sequence = std::max(backup_sequence, status.sequence);
      if (status.state == "live" && status.backup_in_sync && member->serving()) {
        live = member;
        live_sequence = status.sequence;
      }
    }
    return live != nullptr && live_sequence == backup_sequence;
  });
  if (!reached) throw Error("waited in vain until {} has a backup in sync{}", options_.name, seen);
  return *live;
}

Proxy& Group::member_proxy(const Member& member) const { return *seat_of(member).member_proxy; }

Proxy& Group::zookeeper_proxy(const Member& member, std::size_t node) const {
  return *seat_of(member).zookeeper_proxies.at(node);
}

void Group::cut_links() {
  for (const Member* member : members()) member_proxy(*member).cut();
}

void Group::stall_links() {
  for (const Member* member : members()) member_proxy(*member).stall();
}

void Group::heal_links() {
  for (const Member* member : members()) member_proxy(*member).heal();
}

const Group::Seat& Group::seat_of(const Member& member) const {
  const auto seat =
      std::ranges::find_if(seats_, [&](const Seat& each) { return each.member.get() == &member; });
  BATON_ASSERT(options_.proxied && seat != seats_.end());
  return *seat;
}

void Pair::start() {
  a.launch();
  b.launch();
  a.wait_for("live");
  b.wait_for("in-sync");
  if (&wait_until_in_sync() != &a) throw Error("{} did not stay live", a.name);
}

}  // namespace baton::test
