#pragma once

#include <set>
#include <string>

#include "config/settings.h"
#include "net/http.h"

namespace baton::admin {

// Refuses requests that another web site makes through an operator's browser: cross-site requests and DNS
// rebinding.
class BrowserGuard {
 public:
  // `settings` must outlast it. A reload changes their admin_hosts.
  explicit BrowserGuard(const config::Settings& settings);

  // Empty if the request may go on.
  [[nodiscard]] std::string reason_to_refuse(const net::HttpRequest& request) const;

 private:
  const config::SecuritySettings& security_;
  std::set<std::string, std::less<>> names_;
};

}  // namespace baton::admin
