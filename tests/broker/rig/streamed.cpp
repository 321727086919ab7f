#include "tests/broker/rig/streamed.h"

#include <cstdint>

#include "base/bytes.h"

namespace baton::test {

std::string varied_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    put_fixed(bytes, static_cast<std::uint64_t>(bytes.size()));
    bytes.append(243, static_cast<char>(bytes.size()));
  }
  bytes.resize(size);
  return bytes;
}

std::size_t stored_parts(QueueRig& rig) { return rig.rows(Table::kMessages, "p", "q").size(); }

void wait_until_no_parts_are_left(QueueRig& rig) {
  rig.wait_for([&] { return rig.rows(Table::kState, "qs", "qt").empty() && stored_parts(rig) == 0; });
}

}  // namespace baton::test
