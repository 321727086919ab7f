#pragma once

#include <list>
#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "tests/system/pair/story.h"

namespace baton::test {

// Two sites of one group, each a pair with its own chroot or a standalone broker. West starts as the standby.
// None is started. Each site reaches the other through proxies.
class TwoSites {
 public:
  using Site = std::vector<Member*>;
  enum class Shape { kPair, kStandalone };

  explicit TwoSites(Shape east_shape = Shape::kPair, Shape west_shape = Shape::kPair);

  static void start(const Site& site);
  static void kill(const Site& site);
  // Starts both, and waits until west has caught up.
  void start();
  // Waits until a member of the site serves, with its backup in sync if it has one.
  static Member& live_of(const Site& site);
  // Waits until each member of the site follows the other site, with no lag.
  static void wait_until_standing_by(const Site& site);

  // East's, then west's.
  [[nodiscard]] std::vector<Address> amqp_addresses() const;
  void cut();
  void heal();

  Site east;
  Site west;
  std::list<Proxy> proxies;

 private:
  Site make_site(const std::string& name, Shape shape);
  void point_at(const Site& from, const Site& to);

  std::shared_ptr<ZooKeeper> zookeeper_;
  std::list<Group> groups_;
  std::list<Member> standalones_;
};

// The answer to `baton site status`, or an empty object.
nlohmann::json site_of(const Member& member);

}  // namespace baton::test
