#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/time.h"

namespace baton {

// Values that a user gave, by name: a command's arguments or a request's fields. Reading a value that is not
// of the kind asked for throws a UsageError that names it.
class NamedValues {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  explicit NamedValues(Values values) : values_(std::move(values)) {}

  // Whether it was given. This is how a command's flag is read.
  [[nodiscard]] bool has(std::string_view name) const { return values_.contains(name); }
  [[nodiscard]] std::string required(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  // Like text(), but refuses an empty value. For a name or an ID, that is probably a script's unset variable.
  [[nodiscard]] std::optional<std::string> filled_text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] std::optional<bool> boolean(std::string_view name) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
  // A number of bytes, or a text such as "64MiB".
  [[nodiscard]] std::optional<std::uint64_t> bytes(std::string_view name) const;
  // A text such as "30s".
  [[nodiscard]] std::optional<Duration> duration(std::string_view name) const;
  [[nodiscard]] std::optional<Address> address(std::string_view name) const;

 private:
  Values values_;
};

}  // namespace baton
