#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace baton {

// The tokens that stand for a checked password, so that a browser need not keep the password itself. They are
// held in memory only.
class LoginTokens {
 public:
  static constexpr Duration kLifetime = 12h;
  // At either limit, a new token ends the oldest one of the user who has the most.
  static constexpr std::size_t kMaxForOneUser = 32;
  static constexpr std::size_t kMaxInAll = 1024;

  struct Holder {
    std::string user;
    std::string fingerprint;  // Of the password that the user logged in with.
  };

  [[nodiscard]] std::string issue(Holder holder, Instant now);
  // Empty if the token is unknown or has ended.
  [[nodiscard]] std::optional<std::string> user_of(std::string_view token, Instant now) const;
  void end(std::string_view token);
  void end_unless(const std::function<bool(const Holder&)>& still_valid);

 private:
  struct Issued {
    std::string digest;  // Comparing digests keeps the time of a look-up from revealing a token.
    Holder holder;
    Instant ends_at;
  };

  void make_room();

  std::list<Issued> issued_;  // The oldest first.
};

}  // namespace baton
