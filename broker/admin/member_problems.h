#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "broker/admin/problem.h"
#include "journal/disk_space.h"
#include "member/member_status.h"
#include "member/site_status.h"

namespace baton::admin {

struct CertificateFacts {
  std::string port;
  std::optional<WallTime> expires;
  bool reload_refused = false;
};

// What one member knows of itself, in any state.
struct MemberFacts {
  std::string name;
  MemberStatus status;
  bool in_group = false;
  std::size_t min_copies = 1;
  std::string zookeeper;  // The servers.
  bool zookeeper_connected = false;
  DiskSpace disk;
  std::optional<SiteStatus> site;
  std::vector<CertificateFacts> certificates;
  WallTime now{};
};

Problems problems_of_member(const MemberFacts& facts);

}  // namespace baton::admin
