#include "base/named_values.h"

#include "base/error.h"
#include "base/parse.h"

namespace baton {
namespace {

template <typename Parse>
auto parsed_value(const NamedValues& values, std::string_view name, Parse parse, std::string_view wanted)
    -> decltype(parse("")) {
  const auto text = values.text(name);
  if (!text) return std::nullopt;
  if (auto value = parse(*text)) return value;
  throw UsageError("{} needs {}, not \"{}\"", name, wanted, *text);
}

}  // namespace

std::string NamedValues::required(std::string_view name) const {
  if (auto value = text(name)) return *value;
  throw UsageError("{} is required", name);
}

std::optional<std::string> NamedValues::text(std::string_view name) const {
  const auto all = texts(name);
  if (all.size() > 1) throw UsageError("{} takes only one value", name);
  return all.empty() ? std::nullopt : std::optional{all.front()};
}

std::optional<std::string> NamedValues::filled_text(std::string_view name) const {
  auto given = text(name);
  if (given && given->empty()) throw UsageError("{} is empty", name);
  return given;
}

std::vector<std::string> NamedValues::texts(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>{} : found->second;
}

std::optional<bool> NamedValues::boolean(std::string_view name) const {
  return parsed_value(*this, name, parse_boolean, "true or false");
}

std::optional<std::uint64_t> NamedValues::number(std::string_view name) const {
  return parsed_value(*this, name, parse_number, "a whole number");
}

std::optional<std::uint64_t> NamedValues::bytes(std::string_view name) const {
  return parsed_value(*this, name, parse_bytes, "a size such as 64MiB");
}

std::optional<Duration> NamedValues::duration(std::string_view name) const {
  return parsed_value(*this, name, parse_duration, "a duration such as 500ms, 30s or 2h");
}

std::optional<Address> NamedValues::address(std::string_view name) const {
  return parsed_value(*this, name, Address::parse, "HOST:PORT");
}

}  // namespace baton
