#pragma once

#include "base/scheduler.h"
#include "broker/access/access.h"

namespace baton::test {

// With `guarded`, only "ann" with the password "secret" gets in, and may use the addresses under "ann.".
class TestAccess final : public Access {
 public:
  explicit TestAccess(Scheduler& loop) : loop_(loop) {}

  [[nodiscard]] bool allows_anonymous() const override { return !guarded; }
  [[nodiscard]] Handle log_in(const LoginRequest& request, std::function<void(Login)> done) override;
  [[nodiscard]] bool knows(const std::string& user) const override { return user != removed_user; }
  [[nodiscard]] bool allows(const std::string& user, config::Right right,
                            std::string_view address) const override;

  bool guarded = false;
  Duration check_time = 1ms;
  std::string removed_user;
  std::string withdrawn_address;

 private:
  Scheduler& loop_;
};

inline Handle TestAccess::log_in(const LoginRequest& request, std::function<void(Login)> done) {
  const bool known = !guarded || (request.user == "ann" && request.password == "secret");
  const Login login = known ? Login::kAccepted : request.user == "busy" ? Login::kBusy : Login::kRefused;
  return loop_.after(check_time, [done = std::move(done), login] { done(login); });
}

inline bool TestAccess::allows(const std::string& user, config::Right /*right*/,
                               std::string_view address) const {
  return !guarded || (address.starts_with(user + ".") && address != withdrawn_address);
}

}  // namespace baton::test
