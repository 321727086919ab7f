#pragma once

#include <optional>

#include "journal/log_index.h"
#include "journal/saved.h"

// The file in which a saved item says where its log parted from the log that the member went on with.
namespace baton::journal {

inline constexpr const char* kPrefixFile = "PREFIX";

struct SavedPrefix {
  std::optional<LogIndex> index;  // The last entry that the two logs share. Empty if that is not known.
  bool foreign = false;           // The two have different journal IDs, and so no index.

  bool operator==(const SavedPrefix&) const = default;
};

// Syncs the file, but not its directory.
void write_prefix(const Path& file, const SavedPrefix& prefix);
// Nothing is known of a damaged journal, of an item that the first release saved, or from a garbled file.
SavedPrefix read_prefix(const SavedItem& item);

}  // namespace baton::journal
