#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "base/time.h"
#include "journal/changes.h"
#include "journal/version.h"

namespace baton {

// One entry of the log. It stores neither its index, which is its position, nor its version, which is that of
// the latest entry up to it that `opens` one.
struct Entry {
  WallTime time;
  std::optional<Activation> opens;
  Changes changes;

  // Its size, as limits on memory and on data in flight count it.
  [[nodiscard]] std::size_t weight() const { return sizeof(Entry) + changes.bytes().size(); }
};

// Shared by the journal's writer and the replication link.
using EntryPtr = std::shared_ptr<const Entry>;

}  // namespace baton
