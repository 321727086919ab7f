#include <algorithm>

#include "base/parse.h"
#include "base/pattern.h"
#include "import/instance/parts.h"

namespace baton::instance_import {
namespace {

struct Route {
  std::string from;
  std::string to;
  bool exclusive;
};

bool closes_loop(const Route& added, const std::vector<Route>& routes) {
  std::vector<std::string> reached{added.to};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (matches_pattern(added.from, reached[i])) return true;
    for (const Route& route : routes)
      if (matches_pattern(route.from, reached[i]) && std::ranges::count(reached, route.to) == 0)
        reached.push_back(route.to);
  }
  return false;
}

// An address without queues stores nothing, as a topic without subscriptions does.
void declare_if_empty(const std::string& address, Draft& draft) {
  const auto declared = draft.addresses.find(address);
  if (declared != draft.addresses.end() && declared->second.empty() && !is_pattern(address))
    table_at(draft.definitions, {"topics", address});
}

void import_divert(const Element& divert, const Wildcards& wildcards, std::vector<Route>& routes,
                   Draft& draft) {
  if (divert.find("transformer") != nullptr || divert.find("transformer-class-name") != nullptr)
    return draft.unsupported(divert,
                             "left out, since Baton runs no Java. Transform the messages in an application "
                             "that consumes and sends them");
  if (draft.queue_names.contains(divert.required("@name").text()))
    return draft.not_needed(divert, "a queue has this name, so Artemis does not deploy the divert");
  const auto from = wildcards.translated(divert.required("address").text());
  if (!from)
    return draft.unsupported(
        divert, "left out: Baton's wildcards are whole words between dots. Add a divert for each address");
  toml::table fields;
  if (!import_filter(divert, fields, draft)) return;
  const Element* exclusive = divert.find("exclusive");
  const std::string type = lower_case(divert.text_of("routing-type"));
  if (type == "anycast" || type == "multicast") fields.insert("kind", type == "anycast" ? "queue" : "topic");

  const auto targets = comma_list(divert.required("forwarding-address").text());
  for (const std::string& to : targets) {
    const Route route{*from, to, exclusive != nullptr && exclusive->boolean()};
    const std::string name = divert.required("@name").text() + (targets.size() > 1 ? "-" + to : "");
    if (is_pattern(to) || closes_loop(route, routes)) {
      draft.differs(divert, fmt::format("left out for {}: a divert may neither send to a pattern nor close a "
                                        "loop. Send to another address",
                                        to));
      continue;
    }
    fields.insert_or_assign("from", route.from);
    fields.insert_or_assign("to", route.to);
    fields.insert_or_assign("exclusive", route.exclusive);
    if (!table_at(draft.definitions, {"diverts"}).insert(name, fields).second)
      return draft.not_needed(divert, "an earlier divert has this name");
    routes.push_back(route);
    declare_if_empty(route.from, draft);
    declare_if_empty(route.to, draft);
    draft.carried(divert, fmt::format("diverts.\"{}\"", name));
  }
}

}  // namespace

void import_diverts(const Element& core, const Wildcards& wildcards, Draft& draft) {
  std::vector<Route> routes;
  for (const Element* divert : core.all("diverts", "divert"))
    import_divert(*divert, wildcards, routes, draft);
}

}  // namespace baton::instance_import
