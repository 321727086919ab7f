#include "broker/admin/browser_guard.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/parse.h"

namespace baton::admin {
namespace {

std::string lower_case_header(const net::HttpRequest& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? "" : lower_case(found->second);
}

// An IP address is always allowed as the Host, since DNS rebinding needs a name.
bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

}  // namespace

BrowserGuard::BrowserGuard(const config::Settings& settings) : security_(settings.security) {
  names_.insert({"localhost", lower_case(config::host_name())});
  for (const auto& address : {settings.listen.admin, settings.advertise.admin, settings.advertise.member})
    if (address) names_.insert(lower_case(address->host));
}

std::string BrowserGuard::reason_to_refuse(const net::HttpRequest& request) const {
  const std::string authority = lower_case_header(request, "host");
  auto address = Address::parse(authority);
  if (!address) address = Address::parse(authority + ":80");
  if (!address || (!is_ip_address(address->host) && !names_.contains(address->host) &&
                   std::ranges::count(security_.admin_hosts, address->host) == 0))
    return fmt::format(
        "this member does not answer to the host \"{}\"; if it should, add the name to "
        "security.admin_hosts",
        authority.substr(0, 256));

  // Both schemes count as our own origin, since a proxy in front of this port may terminate TLS.
  const std::string origin = lower_case_header(request, "origin");
  const bool own_origin =
      origin.empty() || origin == "http://" + authority || origin == "https://" + authority;
  const std::string site = lower_case_header(request, "sec-fetch-site");
  const bool own_site = site.empty() || site == "same-origin" || site == "none";
  const bool link_to_console = request.method == "GET" && request.target == "/";
  return own_origin && (own_site || link_to_console) ? "" : "requests from other sites are refused";
}

}  // namespace baton::admin
