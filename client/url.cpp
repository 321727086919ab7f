#include "client/url.h"

#include "base/error.h"
#include "base/parse.h"

namespace baton::client {
namespace {

Url parse_url(std::string_view text) {
  // The URL is left out of the message, which would repeat the password.
  if (text.find('@') != std::string_view::npos)
    throw UsageError("a URL must not hold a user or a password: use --user and --password-file");

  Url url;
  std::string_view rest = text;
  if (const auto end = rest.find("://"); end != std::string_view::npos) {
    const auto scheme = lower_case(rest.substr(0, end));
    if (scheme != "amqp" && scheme != "amqps")
      throw UsageError("\"{}\" is not an amqp:// or amqps:// URL", text);
    url.tls = scheme == "amqps";
    rest.remove_prefix(end + 3);
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);
  const bool has_port = !rest.ends_with(']') && rest.find(':') != std::string_view::npos;
  const auto address =
      Address::parse(has_port ? std::string(rest) : fmt::format("{}:{}", rest, url.tls ? 5671 : 5672));
  if (!address || rest.find('/') != std::string_view::npos)
    throw UsageError("\"{}\" is not a URL such as amqp://host:5672", text);
  url.address = *address;
  return url;
}

}  // namespace

std::string Url::text() const { return (tls ? "amqps://" : "amqp://") + address.text(); }

std::vector<Url> parse_urls(std::string_view list) {
  std::vector<Url> urls;
  for (const auto& part : split(list, ','))
    if (!trimmed(part).empty()) urls.push_back(parse_url(trimmed(part)));
  if (urls.empty()) throw UsageError("the list of URLs is empty");
  return urls;
}

}  // namespace baton::client
