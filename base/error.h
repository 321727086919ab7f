#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace baton {

// A failure whose message is fit to show to an operator. A command that ends with one exits with 1.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Wrong usage or settings. A command that ends with one exits with 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace baton
