#include "broker/admin/site_json.h"

#include <nlohmann/json.hpp>

#include "broker/admin/group_json.h"

namespace baton::admin {

Json site_json(const SiteStatus& site) {
  const auto seconds = [](const std::optional<Duration>& lag) {
    return lag ? Json(in_seconds(*lag)) : Json();
  };
  Json standbys = Json::array();
  for (const message::FollowerReport& standby : site.standbys) {
    standbys.push_back(
        {{"name", standby.name},
         {"member_id", standby.member_id.text()},
         {"site", standby.site},
         {"connected", standby.connected},
         {"lag_entries", standby.lag_entries},
         {"lag_seconds", seconds(standby.lag)},
         {"checkpoint", checkpoint_json(standby.checkpoint_done_bytes, standby.checkpoint_total_bytes)}});
  }
  return {{"site", site.name},
          {"serving", site.serving},
          {"role", site.role ? Json(name_of(*site.role)) : Json()},
          {"epoch", site.epoch.number},
          {"epoch_site", text_or_null(site.epoch.site)},
          {"other_site", text_or_null(site.other_site)},
          {"connected", site.connected},
          {"lag_entries", site.lag_entries ? Json(*site.lag_entries) : Json()},
          {"lag_seconds", seconds(site.lag)},
          {"reason", site.reason},
          {"standbys", standbys}};
}

}  // namespace baton::admin
