#pragma once

#include <set>
#include <string>

#include "config/settings.h"
#include "net/http.h"

namespace baton::admin {

// Keeps other web sites from using an operator's browser against the admin port.
class BrowserGuard {
 public:
  explicit BrowserGuard(const config::Settings& settings);

  // Why the request must be refused, or nothing.
  [[nodiscard]] std::string objection(const net::HttpRequest& request) const;

 private:
  std::set<std::string, std::less<>> names_;
};

}  // namespace baton::admin
