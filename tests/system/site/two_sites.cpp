#include "tests/system/site/two_sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace baton::test {

TwoSites::TwoSites(Shape east_shape, Shape west_shape) {
  east = make_site("east", east_shape);
  west = make_site("west", west_shape);
  point_at(east, west);
  point_at(west, east);
  for (Member* member : west) member->set_toml("ha.site.start_as_standby", "true");
}

TwoSites::Site TwoSites::make_site(const std::string& name, Shape shape) {
  Site site;
  if (shape == Shape::kStandalone) {
    site = {&standalones_.emplace_back(name + "-a")};
    site[0]
        ->set("ha.group", "orders")
        .set("ha.secret", "shared by the group")
        .set("ha.failure_timeout", "10s");
  } else {
    if (!zookeeper_) zookeeper_ = std::make_shared<ZooKeeper>();
    Group& group = groups_.emplace_back(GroupOptions{.zookeeper = zookeeper_});
    site = {&group.add(name + "-a", "primary"), &group.add(name + "-b")};
    for (Member* member : site) member->set("ha.zookeeper", zookeeper_->hosts() + "/" + name);
  }
  for (Member* member : site) member->set("ha.site.name", name);
  return site;
}

void TwoSites::point_at(const Site& from, const Site& to) {
  std::string remote;
  for (const Member* member : to)
    remote += fmt::format("\"{}\",", proxies.emplace_back(member->member).address().text());
  for (Member* member : from) member->set_toml("ha.site.remote", "[" + remote + "]");
}

void TwoSites::start(const Site& site) {
  for (Member* member : site) member->start();
}

void TwoSites::kill(const Site& site) {
  for (Member* member : site) member->freeze();
  for (Member* member : site) member->kill();
}

void TwoSites::start() {
  start(east);
  live_of(east);
  start(west);
  wait_until_standing_by(west);
}

Member& TwoSites::live_of(const Site& site) {
  Site::const_iterator live;
  wait_until("a member of the site serves, with all copies", [&] {
    const auto running = std::ranges::count_if(site, &Member::running);
    live = std::ranges::find_if(site, [&](const Member* member) {
      const nlohmann::json status = member->get("/api/status");
      return status.value("serving", false) && status.at("copies") == running;
    });
    return live != site.end();
  });
  return **live;
}

void TwoSites::wait_until_standing_by(const Site& site) {
  for (const Member* member : site) {
    wait_until(member->name + " stands by with no lag", [&] {
      const nlohmann::json status = member->get("/api/status");
      return status.value("state", "") == "standby" && status.at("ready") == true &&
             status.at("site").at("lag_entries") == 0;
    });
  }
}

std::vector<Address> TwoSites::amqp_addresses() const {
  std::vector<Address> addresses;
  for (const Site* site : {&east, &west})
    for (const Member* member : *site) addresses.push_back(member->amqp);
  return addresses;
}

void TwoSites::cut() {
  for (Proxy& proxy : proxies) proxy.cut();
}

void TwoSites::heal() {
  for (Proxy& proxy : proxies) proxy.heal();
}

nlohmann::json site_of(const Member& member) { return member.get("/api/site"); }

}  // namespace baton::test
