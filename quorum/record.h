#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/ids.h"
#include "journal/site_role.h"

namespace baton {

struct Endpoints {
  std::optional<Address> member;
  std::optional<Address> admin;
  std::optional<Address> amqp;
  std::optional<Address> gateway;
  std::optional<Address> core;

  bool operator==(const Endpoints&) const = default;
};

// A running member and its addresses: the content of the lock, and of each entry in the registry.
struct Registration {
  MemberId member_id;
  std::string name;
  Endpoints endpoints;

  bool operator==(const Registration&) const = default;
};

// The backups whose links outlasted the live member's advance. Until they hear of the new version they hold
// the one before, and still have every acknowledged write.
struct Carried {
  Version version;  // That the record had before.
  std::vector<MemberId> members;

  bool operator==(const Carried&) const = default;
};

// The group's persistent znode. Each site has its own.
struct Record {
  JournalId journal_id;
  Activation activation;  // The current version. Its first_index is not recorded.
  std::string lock;       // The current lock's name. Empty after `baton quorum force`.
  // The random name of the record's child znode. It tells this record from an earlier one that was deleted.
  std::string incarnation;
  Carried carried;
  std::string site;  // Empty until a member with [ha.site] has written the record.
  // Unless the site serves, no member holds the record's version, and the activation's epoch is the highest
  // whose demotion the site refuses.
  SiteRole role = SiteRole::kServing;
  std::optional<Demotion> demotion;
  Epoch met_epoch;  // The highest that the site has met since it last served. A promotion goes above it.

  [[nodiscard]] bool serving() const { return role == SiteRole::kServing; }
  bool operator==(const Record&) const = default;
};

std::string encode(const Record& record);
std::string encode(const Registration& registration);
// Both throw an Error that says what is wrong with the text.
Record decode_record(std::string_view text);
Registration decode_registration(std::string_view text);

}  // namespace baton
