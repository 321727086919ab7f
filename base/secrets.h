#pragma once

#include <optional>
#include <string>
#include <utility>

namespace baton {

// A shared secret and, while it is being changed, the one before it. An empty text stands for no secret.
struct Secrets {
  Secrets() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): one secret by itself is the usual case.
  Secrets(std::string its_current, std::optional<std::string> its_old = std::nullopt)
      : current(std::move(its_current)), old(std::move(its_old)) {}
  Secrets(const char* only) : current(only) {}  // NOLINT(google-explicit-constructor)

  std::string current;
  std::optional<std::string> old;

  bool operator==(const Secrets&) const = default;
};

}  // namespace baton
