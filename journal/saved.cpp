#include "journal/saved.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/parse.h"
#include "base/time.h"
#include "journal/cut_file.h"
#include "journal/database.h"

namespace baton::journal {
namespace {

std::optional<SavedItem> saved_item(const Path& path) {
  const std::string name = path.filename();
  const auto parts = split(name, '-');
  if (parts.size() != 3 || parts[1].size() != 16 || !parse_number(parts[0])) return std::nullopt;
  std::string time = parts[1];
  time.insert(13, ":").insert(11, ":").insert(6, "-").insert(4, "-");
  return SavedItem{name, *parse_number(parts[0]), time, parts[2], path};
}

}  // namespace

std::vector<SavedItem> list_saved(const Path& data_dir) {
  std::vector<SavedItem> items;
  for (const auto& name : names_in(data_dir / "saved")) {
    if (auto item = saved_item(data_dir / "saved" / name)) items.push_back(std::move(*item));
  }
  std::ranges::sort(items, {}, &SavedItem::number);
  return items;
}

Path next_saved_path(const Path& data_dir, std::string_view kind) {
  // The number gives the order, since the clock may be set back.
  const auto items = list_saved(data_dir);
  std::string time = format_time(wall_now()).substr(0, 19);
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  return data_dir / "saved" /
         fmt::format("{:06}-{}Z-{}", items.empty() ? 1 : items.back().number + 1, time, kind);
}

void visit_saved_messages(const SavedItem& item,
                          const std::function<bool(std::string_view key, std::string_view value)>& visit) {
  if (item.kind != "cut")
    return Database(item.path, Database::Mode::kRead).scan(Family::kMessages, {}, {}, visit);
  bool wanted = true;
  visit_cut(item.path, [&](const Entry& entry) {
    entry.changes.for_each([&](const Change& change) {
      if (wanted && change.operation == Operation::kInsert) wanted = visit(change.key, change.value);
    });
  });
}

}  // namespace baton::journal
