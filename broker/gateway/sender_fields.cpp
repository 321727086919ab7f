#include "broker/gateway/sender_fields.h"

#include <utility>

#include "base/error.h"
#include "base/parse.h"

namespace baton::gateway {

std::vector<std::string> changeable_fields() {
  return {"receiver", "receivers", "addresses",   "dispatcher_threads", "batch_size",
          "linger",   "timeout",   "repin_after", "max_backlog",        "relay"};
}

void read_changeable(const NamedValues& values, SenderSettings& settings) {
  if (values.has("receiver") && values.has("receivers"))
    throw UsageError("give receiver or receivers, not both");
  if (values.has("receivers")) settings.receivers = parse_receivers("receivers", values.texts("receivers"));
  if (const auto receiver = values.text("receiver"))
    settings.receivers = parse_receivers("the receiver", {*receiver});
  if (auto addresses = values.texts("addresses"); !addresses.empty())
    settings.addresses = std::move(addresses);
  settings.dispatcher_threads = values.number("dispatcher_threads").value_or(settings.dispatcher_threads);
  settings.batch_size = values.number("batch_size").value_or(settings.batch_size);
  settings.linger = values.duration("linger").value_or(settings.linger);
  settings.timeout = values.duration("timeout").value_or(settings.timeout);
  settings.repin_after = values.duration("repin_after").value_or(settings.repin_after);
  settings.max_backlog_bytes = values.bytes("max_backlog").value_or(settings.max_backlog_bytes);
  settings.relay = values.boolean("relay").value_or(settings.relay);
}

SenderSettings read_new_settings(const NamedValues& values) {
  SenderSettings settings{.name = values.required("name")};
  read_changeable(values, settings);
  settings.pinning = values.boolean("receivers_sharing_ip_and_port").value_or(settings.pinning);
  if (const auto order_by = values.text("order_by")) {
    const auto named = order_by_named(lower_case(trimmed(*order_by)));
    if (!named) throw UsageError("a gateway orders by group, producer or address, not by '{}'", *order_by);
    settings.order_by = *named;
  }
  return settings;
}

}  // namespace baton::gateway
