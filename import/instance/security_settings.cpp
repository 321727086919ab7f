#include <algorithm>
#include <array>

#include "import/instance/matches.h"
#include "import/instance/parts.h"

namespace baton::instance_import {
namespace {

using Roles = std::set<std::string>;

struct Permission {
  std::string_view type;
  std::string_view right;
  bool grants;  // Otherwise the right also allows this, but allows more, so it is not given for it.
};

constexpr std::array kPermissions{
    Permission{"send", "send", true},
    Permission{"consume", "receive", true},
    Permission{"browse", "browse", true},
    Permission{"createDurableQueue", "create", true},
    Permission{"deleteDurableQueue", "delete", true},
    Permission{"createAddress", "create", false},
    Permission{"deleteAddress", "delete", false},
    Permission{"createNonDurableQueue", "receive", false},
    Permission{"deleteNonDurableQueue", "receive", false},
    Permission{"createTempQueue", "receive", false},
    Permission{"deleteTempQueue", "receive", false},
};

std::map<std::string_view, Roles> rights_in(const Element& setting) {
  std::map<std::string_view, Roles> rights;
  for (const Permission& known : kPermissions) {
    Roles& roles = rights[known.right];
    for (const Element* permission : setting.all("permission"))
      if (known.grants && permission->text_of("@type") == known.type)
        std::ranges::copy(comma_list(permission->text_of("@roles")), std::inserter(roles, roles.end()));
  }
  return rights;
}

void report_permission(const Element& permission, const Element& setting, bool everywhere, Draft& draft) {
  const std::string type = permission.required("@type").text();
  std::vector<std::string> roles = comma_list(permission.text_of("@roles"));
  const auto known = std::ranges::find(kPermissions, type, &Permission::type);
  if (type == "manage" && everywhere) return draft.carried(permission, "administer, on every pattern");
  if (type == "manage" && std::ranges::all_of(roles, [&](const std::string& role) {
        return draft.operator_roles.contains(role);
      }))
    return draft.not_needed(permission, "these roles may administer every address");
  if (known == kPermissions.end()) {
    const bool managing = type == "manage" || type == "view" || type == "edit";
    return draft.unsupported(
        permission, managing ? "not granted, since administer would also allow purging and deleting. Add the "
                               "roles to administer if they need the queue commands"
                             : "there is no such permission. Check its spelling");
  }
  if (known->grants)
    return draft.carried(permission, fmt::format("{} = [{}]", known->right, fmt::join(roles, ", ")));
  const Roles holders = rights_in(setting)[known->right];
  std::erase_if(roles, [&](const std::string& role) { return holders.contains(role); });
  if (roles.empty()) return draft.not_needed(permission, fmt::format("the right {} covers it", known->right));
  draft.unsupported(
      permission,
      fmt::format("it is part of the wider right {}, which is not granted to {}. Grant it if they need this",
                  known->right, fmt::join(roles, ", ")));
}

}  // namespace

void import_security_settings(const Element& core, const Wildcards& wildcards, Draft& draft) {
  for (const Element* mapping : core.all("security-settings", "role-mapping")) {
    Roles& further = draft.mapped_roles[mapping->text_of("@from")];
    for (const std::string& role : comma_list(mapping->text_of("@to"))) further.insert(role);
    draft.carried(*mapping, "users with the one role get the other too");
  }

  const auto patterns = resolve_matches(core.all("security-settings", "security-setting"), wildcards, draft);
  if (const auto all = patterns.find("#"); all != patterns.end())
    for (const Element* permission : all->second.all.front()->all("permission"))
      if (permission->text_of("@type") == "manage")
        for (const std::string& role : comma_list(permission->text_of("@roles")))
          draft.operator_roles.insert(role);

  draft.unrestricted_roles = draft.operator_roles;
  std::set<const Element*> reported;
  for (const auto& [pattern, matched] : patterns) {
    auto rights = rights_in(*matched.all.front());
    // Artemis's management is not limited by address, and rights are not inherited from `#`.
    rights["administer"] = draft.operator_roles;
    for (const auto& [right, roles] : rights) {
      table_at(draft.definitions, {"rights", pattern}).insert(right, array_of(roles));
      std::erase_if(draft.unrestricted_roles,
                    [&holders = roles](const std::string& role) { return !holders.contains(role); });
    }
    for (const Element* setting : matched.own)
      if (reported.insert(setting).second)
        for (const Element* permission : setting->all("permission"))
          report_permission(*permission, *setting, pattern == "#", draft);
  }
  report_other_order(patterns, "rights", wildcards, draft);
}

}  // namespace baton::instance_import
