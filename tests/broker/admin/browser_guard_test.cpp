#include "broker/admin/browser_guard.h"

#include <gmock/gmock.h>

namespace baton::admin {
namespace {

TEST(BrowserGuard, AdmitsOnlyKnownHostsAndItsOwnSite) {
  config::Settings settings;
  settings.security.admin_hosts = {"baton.example"};
  const BrowserGuard guard(settings);
  const auto admits = [&](net::HttpHeaders headers, const char* method = "POST",
                          const char* target = "/api/x") {
    return guard.reason_to_refuse({method, target, std::move(headers)}).empty();
  };
  for (const char* host : {"127.0.0.1:8161", "[::1]:8161", "[::1]", "localhost", "Baton.Example:443"})
    EXPECT_TRUE(admits({{"host", host}})) << host;
  for (const char* host : {"other.example", "127.0.0.1.example:8161", "localhost, other.example", ""})
    EXPECT_FALSE(admits({{"host", host}})) << host;

  EXPECT_TRUE(
      admits({{"host", "localhost:1"}, {"origin", "http://localhost:1"}, {"sec-fetch-site", "same-origin"}}));
  for (const char* origin : {"http://localhost:2", "http://other.example", "null"})
    EXPECT_FALSE(admits({{"host", "localhost:1"}, {"origin", origin}})) << origin;
  EXPECT_FALSE(admits({{"host", "localhost"}, {"sec-fetch-site", "same-site"}}, "GET"));
  EXPECT_TRUE(admits({{"host", "localhost"}, {"sec-fetch-site", "cross-site"}}, "GET", "/"));
}

}  // namespace
}  // namespace baton::admin
