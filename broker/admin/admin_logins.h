#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "broker/access/user_directory.h"
#include "broker/admin/request.h"
#include "net/http.h"

namespace baton::admin {

// Finds out who sent a request to the admin port, from a password or a token. It also answers /api/session,
// which gives out the tokens.
class AdminLogins {
 public:
  struct Caller {
    std::string user;   // Empty if anonymous.
    std::string token;  // Empty unless the request had one.
  };
  // One of the two is called, at once or after a password check.
  struct Then {
    std::function<void(const Caller&)> accepted;
    std::function<void(Failure, const std::string& message)> refused;
  };

  explicit AdminLogins(UserDirectory& users) : users_(users) {}

  void identify(const net::HttpExchange& exchange, bool allow_anonymous, Then then);
  // For an answer that lasts: false once the user has gone, or the token has ended.
  [[nodiscard]] bool still_valid(const Caller& caller) const;

  // POST /api/session. The password is in its body, so the caller is not identified first.
  void start_session(const std::shared_ptr<net::HttpExchange>& exchange);
  // The other methods of that path.
  void serve_session(net::HttpExchange& exchange, const Caller& caller);

 private:
  void check_password(LoginRequest request, const Address& remote, Then then);
  [[nodiscard]] Json session_json(const std::string& user) const;

  UserDirectory& users_;
  std::list<Handle> checks_;
};

}  // namespace baton::admin
