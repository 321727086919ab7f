#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "member/member_status.h"
#include "member/standby.h"
#include "quorum/record.h"

namespace baton {

// Which site serves and how far the other is behind, as one member sees it.
struct SiteStatus {
  std::string name;
  std::optional<SiteRole> role;  // Empty until the record has been read.
  bool serving = false;          // This member is live, or follows a live member of its own site.
  Epoch epoch;
  std::string other_site;  // Empty until it has been in touch.
  bool connected = false;  // A link between the sites exists.
  // Both are empty if they are not known. A standby without a link counts the time since it last had one.
  std::optional<std::uint64_t> lag_entries;
  std::optional<Duration> lag;
  std::string reason;
  std::vector<message::FollowerReport> standbys;  // At the serving site.
};

// `contact` is a standby's present or last one.
SiteStatus site_status_of(const MemberContext& context, const MemberStatus& member,
                          const std::optional<Record>& record, const std::optional<SourceContact>& contact);
// For an operator who is about to promote this member.
std::string describe_lag(const MemberContext& context, const std::optional<SourceContact>& contact);

}  // namespace baton
