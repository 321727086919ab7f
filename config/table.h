#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/time.h"

namespace baton::config {

// One table of a TOML file. The table may be absent.
// Asking for a key registers it as known; check() reports all others. A value that is absent or wrong reads
// as empty, and its problem is kept until check(), so that a misspelt key is reported as misspelt and not as
// a missing one.
class Table {
 public:
  using Key = std::string_view;
  static constexpr std::uint64_t kNoMaximum = std::numeric_limits<std::int64_t>::max();

  // The top level. Throws a UsageError if `text` is not TOML.
  static Table parse(std::string_view text, const std::filesystem::path& file);
  // Throws a UsageError for the file's first unknown key, or else for its first problem.
  void check() const;
  // For each key in the whole file, such as "ha.group", a text that changes with its value. That of a
  // secret's file changes with the content too.
  [[nodiscard]] std::map<std::string, std::string> digests() const;

  [[nodiscard]] bool present() const;
  [[nodiscard]] bool has(Key key) const;
  [[nodiscard]] std::vector<std::string> keys() const;

  Table table(Key key);
  // An empty text is a problem.
  std::optional<std::string> text(Key key);
  std::optional<std::string> text_or_empty(Key key);
  // As it is written, with any white space around it.
  std::optional<std::string> verbatim(Key key);
  [[nodiscard]] bool is_list(Key key) const;
  // A text, a number, or true or false, as text.
  std::optional<std::string> scalar(Key key);
  // A list, or one text by itself.
  std::vector<std::string> texts(Key key);
  // One of `allowed`, written in any letter case.
  std::optional<std::string> choice(Key key, const std::vector<std::string>& allowed);
  std::vector<std::string> choices(Key key, const std::vector<std::string>& allowed);
  std::optional<bool> boolean(Key key);
  std::optional<std::uint64_t> number(Key key, std::uint64_t least = 0, std::uint64_t most = kNoMaximum);
  std::optional<std::uint64_t> bytes(Key key, std::uint64_t least = 0, std::uint64_t most = kNoMaximum);
  std::optional<Duration> duration(Key key, Duration least = 0s, Duration most = Duration::max());
  std::optional<Address> address(Key key);
  std::vector<Address> addresses(Key key);
  // A relative path starts at the file's folder. The result is absolute.
  std::optional<std::filesystem::path> path(Key key);
  // From KEY, or from the file that KEY_file names.
  std::optional<std::string> secret(Key key);
  // The same, but KEY may be "".
  std::optional<std::string> secret_or_empty(Key key);

  // Notes a problem with `key`, or with the table if the key is absent.
  void refuse(Key key, const std::string& problem);

 private:
  struct Document;
  Table(std::shared_ptr<Document> document, std::vector<std::string> path);

  std::shared_ptr<Document> document_;
  std::vector<std::string> path_;
};

// For writing TOML.
std::string toml_string(std::string_view text);
std::string toml_list(std::vector<std::string> texts);

}  // namespace baton::config
