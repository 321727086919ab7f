#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "net/http.h"

namespace baton::net {
namespace {

std::optional<std::string> percent_decode(std::string_view text, bool plus_is_space) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded) return std::nullopt;
  return encoded->decode({plus_is_space});
}

// Removes the text up to and including `separator`, and returns it without the separator.
std::string_view take_until(std::string_view& text, char separator) {
  const auto taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

// This does not use Boost's parse_origin_form(), which refuses characters that clients such as curl send
// unescaped: UTF-8 in a name, or the > of a selector.
std::optional<HttpTarget> HttpTarget::parse(std::string_view target) {
  if (!target.starts_with('/')) return std::nullopt;
  HttpTarget parsed;
  for (auto path = take_until(target, '?').substr(1); !path.empty();) {
    auto segment = percent_decode(take_until(path, '/'), false);
    if (!segment) return std::nullopt;
    parsed.path.push_back(std::move(*segment));
  }
  while (!target.empty()) {
    auto pair = take_until(target, '&');
    const auto name = percent_decode(take_until(pair, '='), true);
    const auto value = percent_decode(pair, true);
    if (!name || !value) return std::nullopt;
    if (!name->empty()) parsed.query.emplace(*name, *value);
  }
  return parsed;
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace baton::net
