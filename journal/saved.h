#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/files.h"

// The journals and log entries that are kept under saved/. They never change, so they may be read while the
// member runs.
namespace baton::journal {

struct SavedItem {
  std::string name;  // "000001-20260131T120000Z-cut"
  std::uint64_t number = 0;
  std::string time;  // "2026-01-31T12:00:00Z"
  std::string kind;  // "cut", "replaced" or "damaged"
  Path path;
};

// Oldest first. Names that Baton did not give are left out.
std::vector<SavedItem> list_saved(const Path& data_dir);
// The path for the next item.
Path next_saved_path(const Path& data_dir, std::string_view kind);

// Visits the item's rows of Table::kMessages, always in the same order, until `visit` returns false.
void visit_saved_messages(const SavedItem& item,
                          const std::function<bool(std::string_view key, std::string_view value)>& visit);

}  // namespace baton::journal
