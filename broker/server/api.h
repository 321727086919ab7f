#pragma once

#include <memory>

#include "base/stall_watch.h"
#include "broker/admin/admin_port.h"
#include "broker/admin/call_runner.h"
#include "broker/server/group_watch.h"

namespace baton {

// All that operators reach a member through: the routes, the metrics, and the forwarding of commands.
class Api final : admin::GroupView {
 public:
  // They must outlast it.
  struct Parts {
    net::EventLoop& loop;
    const config::Settings& settings;
    Member& member;
    LiveService& service;
    UserDirectory& users;
    definitions::StoredAccounts& accounts;
    const Certificates& certificates;
    const net::LinkCounters& link_counters;
  };

  explicit Api(const Parts& parts);

  [[nodiscard]] admin::RouteTable& routes() { return routes_; }
  [[nodiscard]] admin::AdminPort& port() { return port_; }

  // Call this once the journal of a group's member is open.
  void join_group(net::Dialer& dialer);
  // Takes a link that a peer dialled for Purpose::kCommand.
  void accept(std::unique_ptr<net::Link> link) { call_runner_.accept(std::move(link)); }

 private:
  [[nodiscard]] MemberId self() const override { return parts_.member.identity().member_id; }
  [[nodiscard]] bool serving() const override { return parts_.service.serving(); }
  void confirm_serving(std::function<void(bool)> done) override {
    parts_.service.confirm_serving(std::move(done));
  }
  [[nodiscard]] std::optional<Registration> live_hint() const override { return parts_.member.live_hint(); }
  [[nodiscard]] std::optional<std::vector<Registration>> registry() const override;
  [[nodiscard]] Quorum& quorum() override { return *parts_.member.quorum(); }

  void add_routes();
  void add_status_routes();
  [[nodiscard]] admin::MetricsText metrics() const;

  const Parts parts_;
  const WallTime started_ = wall_now();
  StallWatch stalls_{parts_.loop};
  GroupWatch watch_;
  admin::RouteTable routes_;
  admin::CallRunner call_runner_;
  admin::AdminPort port_;
};

}  // namespace baton
