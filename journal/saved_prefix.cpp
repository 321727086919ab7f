#include "journal/saved_prefix.h"

#include <string>
#include <string_view>

#include "base/parse.h"

namespace baton::journal {
namespace {

constexpr std::string_view kCommonPrefixWords = "common prefix ";
constexpr std::string_view kForeignLine = "foreign journal\n";

}  // namespace

void write_prefix(const Path& file, const SavedPrefix& prefix) {
  write_file(file, prefix.index ? fmt::format("{}{}\n", kCommonPrefixWords, number(*prefix.index))
                                : std::string(kForeignLine));
}

SavedPrefix read_prefix(const SavedItem& item) {
  const Path file = item.path / kPrefixFile;
  // A damaged journal has the file only if an operator once brought it back from saved/.
  if (item.kind == "damaged" || !std::filesystem::exists(file)) return {};
  const std::string text = File::open(file).read(100);
  if (!text.starts_with(kCommonPrefixWords) || !text.ends_with('\n'))
    return {.foreign = text == kForeignLine};
  const auto index = parse_number(trimmed(std::string_view(text).substr(kCommonPrefixWords.size())));
  if (!index) return {};
  return {.index = LogIndex{*index}};
}

}  // namespace baton::journal
