#include "broker/core/topology.h"

#include <algorithm>
#include <utility>

#include "broker/core/codec.h"

namespace baton::core {
namespace {

constexpr std::string_view kConnectorClass =
    "org.apache.activemq.artemis.core.remoting.impl.netty.NettyConnectorFactory";
constexpr std::int8_t kStringOption = 3;
constexpr std::int8_t kRedirect = 0;
constexpr std::int8_t kShutdown = 4;

// A client ignores an announcement whose ID is below the last one, or below the time of the last disconnect
// by its own clock. The lead allows for a client whose clock is ahead.
std::int64_t event_id_at(WallTime now) { return to_millis(now + 24h); }

void put_connector(Writer& out, const std::optional<Connector>& connector, bool tls) {
  out.flag(connector.has_value());
  if (!connector) return;
  out.string(connector->name).string(kConnectorClass).i32(tls ? 3 : 2);
  out.string("host").i8(kStringOption).string(connector->address.host);
  out.string("port").i8(kStringOption).string(std::to_string(connector->address.port));
  if (tls) out.string("sslEnabled").i8(kStringOption).string("true");
}

}  // namespace

Topology::Topology(std::string node_id, std::optional<Connector> live, bool tls, WallTime now)
    : node_id_(std::move(node_id)), live_(std::move(live)), tls_(tls), event_id_(event_id_at(now)) {}

bool Topology::set_backup(std::optional<Connector> backup, WallTime now) {
  if (!live_ || backup == backup_) return false;
  backup_ = std::move(backup);
  event_id_ = std::max(event_id_ + 1, event_id_at(now));
  return backup_.has_value();
}

void Topology::put_announcement(std::string& out, std::int32_t version) const {
  put_packet(out, Packet::kTopology, kPingChannel, [&](Writer& fields) {
    fields.flag(false).string(node_id_).i64(event_id_);
    put_connector(fields, live_, tls_);
    put_connector(fields, backup_, tls_);
    fields.flag(true).nulls(2).i32(version);
  });
}

void Topology::put_disconnect(std::string& out) const {
  put_packet(out, Packet::kDisconnect, kPingChannel, [&](Writer& fields) {
    fields.simple_string_or_null(node_id_).i8(successor_ ? kRedirect : kShutdown);
    fields.simple_string_or_null(successor_ ? node_id_ : "");
    put_connector(fields, successor_, tls_);
  });
}

}  // namespace baton::core
