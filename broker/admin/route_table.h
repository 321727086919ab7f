#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "broker/admin/request.h"

namespace baton::admin {

enum class Scope {
  kMember,  // About the member that was asked, in any state, also before its journal is open.
  kGroup,   // Runs only on the live member, while it serves. Any other member forwards it.
};

// What the user must be allowed before the handler runs.
enum class Need {
  kLogin,          // Any user. The handler checks any right to a single address.
  kAdministerAll,  // `administer` on "#".
};

struct Route {
  std::string method;  // "GET", "POST", "PUT", "PATCH" or "DELETE". A GET changes nothing.
  std::string path;    // "/api/queues/{name}/purge". Each {part} becomes a field.
  Scope scope = Scope::kMember;
  Need need = Need::kAdministerAll;
  // The fields that the query or the body may hold. Any other field is refused.
  std::vector<std::string> fields;
  // Runs on the loop. A UsageError thrown here is answered with kBadRequest, any other Error with kConflict.
  // A change is answered once it has committed.
  std::function<void(const Request&, const Reply&)> handle;
};

// A request as it arrives over HTTP, or from the member that forwards it.
struct Call {
  std::string method;
  std::string target;  // The path and the query, percent-encoded.
  std::string body;
  std::string user;       // Empty if anonymous.
  config::Rights rights;  // From the users file of the member at which the user logged in.
  // That member knew the user from the journal, so the rights of its roles count too.
  bool has_roles = false;
  std::string remote;        // The caller's address.
  std::string asked_member;  // The name of the member whose admin port took the request.
  bool forwarded = false;    // It came over a link, from that member.
};

// The fields of a JSON body, each value as a text. Throws a UsageError if it is not an object of plain values
// and lists.
NamedValues::Values fields_of_body(const std::string& text);

// The table of the API's routes.
class RouteTable {
 public:
  // What the roles of the journal's users allow.
  std::function<bool(const std::string& user, config::Right right, std::string_view address)> roles_allow;

  void add(Route route);
  // The same, but a Refused that the handler throws is answered with the failure that fits its reason.
  void add_refusing(Route route);

  // Empty if no route matches.
  [[nodiscard]] std::optional<Scope> scope_of(const Call& call) const;
  // Checks the fields and the rights, and runs the handler on this member. A forwarded call goes into the
  // audit log here, and any other at the admin port.
  void execute(const Call& call, const Reply& reply) const;

 private:
  void run(const Call& call, const Reply& reply) const;

  std::vector<Route> routes_;
};

}  // namespace baton::admin
