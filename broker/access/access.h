#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/lifetime.h"
#include "config/right.h"

namespace baton {

enum class Login {
  kAccepted,
  kRefused,
  kBusy,  // Too many passwords are waiting to be checked. Trying again later may work.
};

struct LoginRequest {
  std::string user;
  std::string password;
  std::string source;  // From source_of().
};

// Who may use one listener, and for what. Used on the event loop.
class Access {
 public:
  virtual ~Access() = default;

  // Whether a client may go on without logging in. Its user name is then empty.
  [[nodiscard]] virtual bool allows_anonymous() const = 0;
  // Checks the password on another thread, and never calls `done` inside this call. Without a users file
  // every login is accepted.
  [[nodiscard]] virtual Handle log_in(const LoginRequest& request, std::function<void(Login)> done) = 0;
  // The user whom a verified certificate with that subject stands for, or empty.
  [[nodiscard]] virtual std::string user_of_certificate(const std::string& /*subject*/) const { return ""; }
  // These two answer from the users as they are now. Without a users file, every user is known.
  [[nodiscard]] virtual bool knows(const std::string& user) const = 0;
  [[nodiscard]] virtual bool allows(const std::string& user, config::Right right,
                                    std::string_view address) const = 0;
};

}  // namespace baton
