#pragma once

#include "broker/admin/json.h"
#include "member/site_status.h"

namespace baton::admin {

Json site_json(const SiteStatus& site);

}  // namespace baton::admin
