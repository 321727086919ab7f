#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "base/time.h"
#include "journal/changes.h"
#include "journal/version.h"

namespace baton {

// One entry of the log. Its index is its place, and its version that of the last opening entry up to it.
struct Entry {
  WallTime time;
  std::optional<Activation> opens;
  Changes changes;

  // What it counts for in limits on memory and on data in flight.
  [[nodiscard]] std::size_t weight() const { return sizeof(Entry) + changes.bytes().size(); }
};

// Shared by the journal's writer and the replication link.
using EntryPtr = std::shared_ptr<const Entry>;

}  // namespace baton
