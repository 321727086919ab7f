#include "tests/support/faulty_disk.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "base/error.h"

namespace baton::test {
namespace {

constexpr std::size_t kDiskSectorBytes = 512;

// Puts back what was overwritten, in the sectors that `is_lost` picks. Returns the bytes put back.
std::uint64_t undo_overwrites(const std::filesystem::path& file, const std::filesystem::path& overwritten,
                              const std::function<bool()>& is_lost) {
  if (!std::filesystem::exists(overwritten)) return 0;
  const std::string list = read_file(overwritten);
  std::filesystem::remove(overwritten);
  std::vector<std::pair<std::uint64_t, std::string_view>> overwrites;
  disk::Overwrite overwrite{};
  for (std::size_t at = 0; at + sizeof overwrite <= list.size(); at += overwrite.bytes) {
    std::memcpy(&overwrite, list.data() + at, sizeof overwrite);
    at += sizeof overwrite;
    overwrites.emplace_back(overwrite.offset, std::string_view(list).substr(at, overwrite.bytes));
  }

  std::string bytes = read_file(file);
  std::map<std::uint64_t, bool> lost_sectors;
  std::uint64_t lost = 0;
  // The earliest comes last, since it has what was synced.
  std::ranges::reverse(overwrites);
  for (auto [offset, before] : overwrites) {
    while (!before.empty() && offset < bytes.size()) {
      const std::size_t size =
          std::min({before.size(), kDiskSectorBytes - offset % kDiskSectorBytes, bytes.size() - offset});
      const auto [sector, is_new] = lost_sectors.try_emplace(offset / kDiskSectorBytes);
      if (is_new) sector->second = is_lost();
      if (sector->second) {
        bytes.replace(offset, size, before.substr(0, size));
        lost += size;
      }
      offset += size;
      before.remove_prefix(size);
    }
  }
  write_file(file, bytes);
  return lost;
}

}  // namespace

FaultyDisk::FaultyDisk(Member& member) : root_(std::filesystem::weakly_canonical(member.data_dir())) {
  const std::string control = member.folder() / "disk";
  const std::string switches = control + disk::kSwitchesFile;
  ledger_ = control + disk::kLedgerFile;
  write_file(ledger_, "");
  write_file(switches, std::string(sizeof(disk::Switches), '\0'));
  const int file = ::open(switches.c_str(), O_RDWR | O_CLOEXEC);
  void* mapped = ::mmap(nullptr, sizeof(disk::Switches), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ::close(file);
  if (mapped == MAP_FAILED) throw Error("cannot map {}", switches);
  switches_ = static_cast<disk::Switches*>(mapped);

  const char* asan_options = secure_getenv("ASAN_OPTIONS");
  member.add_environment("LD_PRELOAD=" + built_program("libfaulty_disk.so").string())
      .add_environment(fmt::format("ASAN_OPTIONS={}:verify_asan_link_order=0",
                                   asan_options != nullptr ? asan_options : ""))
      .add_environment(fmt::format("{}={}", disk::kRootVariable, root_.string()))
      .add_environment(fmt::format("{}={}", disk::kControlVariable, control));
}

FaultyDisk::~FaultyDisk() {
  set(Fault::kNone);
  ::munmap(switches_, sizeof(disk::Switches));
}

std::uint64_t FaultyDisk::forget_unsynced(std::uint64_t seed) {
  std::map<std::uint64_t, std::uint64_t> synced;
  const std::string ledger = read_file(ledger_);
  if (ledger.empty()) throw Error("the member has not run on the faulty disk");
  disk::SyncedLength length{};
  for (std::size_t at = 0; at + sizeof length <= ledger.size(); at += sizeof length) {
    std::memcpy(&length, ledger.data() + at, sizeof length);
    synced[length.inode] = length.bytes;
  }

  std::mt19937_64 random(seed);
  std::uint64_t lost = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
    struct stat file{};
    if (!entry.is_regular_file() || ::stat(entry.path().c_str(), &file) != 0) continue;
    const auto overwritten =
        fmt::format("{}{}{}", ledger_.parent_path().string(), disk::kOverwrittenFile, file.st_ino);
    lost += undo_overwrites(entry, overwritten, [&] { return seed == 0 || random() % 2 == 0; });
    const auto found = synced.find(file.st_ino);
    const auto size = static_cast<std::uint64_t>(file.st_size);
    if (found == synced.end() || found->second >= size) continue;
    const std::uint64_t kept = found->second + (seed == 0 ? 0 : random() % (size - found->second));
    std::filesystem::resize_file(entry, kept);
    // ext4 and XFS can keep the length without the bytes.
    if (seed % 2 == 1) {
      std::filesystem::resize_file(entry, std::max(found->second, kept - kept % kDiskSectorBytes));
      std::filesystem::resize_file(entry, size);
    }
    lost += size - kept;
  }
  // What is left has survived, so it is on the disk.
  write_file(ledger_, "");
  return lost;
}

}  // namespace baton::test
