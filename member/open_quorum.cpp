#include "member/open_quorum.h"

#include "journal/data_directory.h"
#include "quorum/file_quorum.h"
#include "quorum/zookeeper_quorum.h"

namespace baton {

std::unique_ptr<WatchedQuorum> open_quorum(Scheduler& loop, const config::HaSettings& ha) {
  if (ha.standalone()) return std::make_unique<FileQuorum>(loop, ha.record_dir / journal::kRecordFile);
  return std::make_unique<ZooKeeperQuorum>(
      loop, ZooKeeperOptions{ha.zookeeper, ha.group, ha.zookeeper_secrets(), ha.session_timeout});
}

}  // namespace baton
