#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/time.h"

namespace baton::core {

// Where clients reach a member.
struct Connector {
  std::string name;
  Address address;

  bool operator==(const Connector&) const = default;
};

// What a Core client must be told to fail over. It tries only the backup that it was told of, and the members
// that it has been connected to.
class Topology {
 public:
  // `node_id` must be the same on all members. `live` is empty for a broker that has no backups, whose
  // clients then keep to the address that they dialled.
  Topology(std::string node_id, std::optional<Connector> live, bool tls, WallTime now);

  [[nodiscard]] const std::string& node_id() const { return node_id_; }
  [[nodiscard]] const std::optional<Connector>& live() const { return live_; }
  [[nodiscard]] const std::optional<Connector>& backup() const { return backup_; }

  // Returns whether clients must be told. They keep the last backup that they heard of.
  bool set_backup(std::optional<Connector> backup, WallTime now);
  // The member to which this one is handing over.
  void set_successor(std::optional<Connector> successor) { successor_ = std::move(successor); }

  void put_announcement(std::string& out, std::int32_t version) const;
  // Sends the client to the successor if there is one, and else to its backup.
  void put_disconnect(std::string& out) const;

 private:
  std::string node_id_;
  std::optional<Connector> live_;
  std::optional<Connector> backup_;
  std::optional<Connector> successor_;
  bool tls_;
  std::int64_t event_id_;
};

}  // namespace baton::core
