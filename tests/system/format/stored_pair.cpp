#include "tests/system/format/stored_pair.h"

#include <zookeeper/zookeeper.h>

#include <memory>
#include <sstream>
#include <utility>

#include "base/error.h"

namespace baton::test {
namespace {

// One znode a line: its path, then any content.
void create_znodes(const ZooKeeper& zookeeper, const std::filesystem::path& file) {
  zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
  const std::unique_ptr<zhandle_t, decltype(&zookeeper_close)> handle(
      zookeeper_init(zookeeper.hosts().c_str(), nullptr, 30'000, nullptr, nullptr, 0), zookeeper_close);
  wait_until("ZooKeeper is connected", [&] { return zoo_state(handle.get()) == ZOO_CONNECTED_STATE; });
  std::istringstream lines(read_file(file));
  for (std::string path, content; lines >> path && std::getline(lines, content);) {
    content.erase(0, 1);
    const int code = zoo_create(handle.get(), path.c_str(), content.data(), static_cast<int>(content.size()),
                                &ZOO_OPEN_ACL_UNSAFE, 0, nullptr, 0);
    if (code != ZOK) throw Error("cannot create {}: {}", path, zerror(code));
  }
}

}  // namespace

StoredPair::StoredPair(GroupOptions options) : Pair(std::move(options)) {
  const auto stored = source_file("tests/system/format/1");
  std::filesystem::copy(stored / "data", a.data_dir(), std::filesystem::copy_options::recursive);
  create_znodes(zookeeper(), stored / "znodes.txt");
}

}  // namespace baton::test
