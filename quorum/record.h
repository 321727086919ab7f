#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/ids.h"
#include "journal/version.h"

namespace baton {

struct Endpoints {
  std::optional<Address> member;
  std::optional<Address> admin;
  std::optional<Address> amqp;
  std::optional<Address> gateway;

  bool operator==(const Endpoints&) const = default;
};

// A running member and its addresses: the content of the lock, and of each entry in the registry.
struct Registration {
  MemberId member_id;
  std::string name;
  Endpoints endpoints;

  bool operator==(const Registration&) const = default;
};

// The group's persistent znode.
struct Record {
  JournalId journal_id;
  Activation activation;  // The current version. Its first_index is not recorded.
  std::string lock;       // The current lock's name. Empty after `baton quorum force`.
  // The random name of the record's child znode. It tells this record from an earlier one that was deleted.
  std::string incarnation;

  bool operator==(const Record&) const = default;
};

std::string encode(const Record& record);
std::string encode(const Registration& registration);
// Both throw an Error that says what is wrong with the text.
Record decode_record(std::string_view text);
Registration decode_registration(std::string_view text);

}  // namespace baton
