#include "import/instance/transport.h"

#include <algorithm>

#include "base/parse.h"

namespace baton::instance_import {

std::optional<Transport> Transport::parse(const Element& element) {
  std::string url = element.text();
  if (url.starts_with("vm:")) return std::nullopt;
  constexpr std::string_view kScheme = "tcp://";
  std::ranges::replace(url, '&', ';');
  const std::size_t query = std::min(url.find_first_of("?;"), url.size());
  std::optional<Address> address;
  if (lower_case(url).starts_with(kScheme)) {
    std::string host(trimmed(std::string_view(url).substr(kScheme.size(), query - kScheme.size())));
    if (host.ends_with('/')) host.pop_back();
    address = Address::parse(host);
    if (!address) address = Address::parse(host + ":61616");
  }
  // The URL is not shown, since it may hold passwords.
  if (!address) element.refuse("expected a URL such as tcp://0.0.0.0:61616?protocols=CORE");

  Transport transport{*address};
  for (const std::string& option : split(url.substr(std::min(query + 1, url.size())), ';'))
    if (const std::size_t equals = option.find('='); equals != std::string::npos)
      transport.options[std::string(trimmed(option.substr(0, equals)))] = trimmed(option.substr(equals + 1));
  return transport;
}

std::string Transport::take(const std::string& option) {
  taken.insert(option);
  const auto found = options.find(option);
  return found == options.end() ? "" : found->second;
}

}  // namespace baton::instance_import
