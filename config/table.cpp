#include "config/table.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/digest.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"
#include "config/text_file.h"

namespace baton::config {
namespace {

using KeyPath = std::vector<std::string>;

KeyPath extended(KeyPath path, std::string_view key) {
  path.emplace_back(key);
  return path;
}

std::string dotted(const KeyPath& path) { return fmt::format("{}", fmt::join(path, ".")); }

std::string_view kind_of(const toml::node& node) {
  if (node.is_string()) return "text in quotes";
  if (node.is_number()) return node.is_integer() ? "a bare number" : "a decimal number";
  if (node.is_boolean()) return "true or false";
  if (node.is_array()) return "a list";
  return node.is_table() ? "a table" : "a date or time";
}

// The library's description of the error, unless the line shows a likelier cause, or may hold a secret that
// the description would quote.
std::string explain_syntax(const toml::parse_error& error, std::string_view text) {
  const auto lines = split(text, '\n');
  const std::size_t index = error.source().begin.line - 1;
  const std::string_view line = index < lines.size() ? trimmed(lines[index]) : "";
  const std::string_view description = error.description();
  const auto holds = [](std::string_view whole, std::string_view part) {
    return whole.find(part) != std::string_view::npos;
  };
  if (holds(description, "utf-8")) return "this is not UTF-8; save the file as UTF-8";
  if (holds(description, "redefine")) return std::string(description);
  for (const std::string_view quote : {"“", "”", "‘", "’"})
    if (holds(line, quote)) return "these are typographic quotes; use straight ones (\")";
  if (holds(line, "\u00a0")) return "this line holds a no-break space; use a plain one";
  if (line.starts_with(';') || line.starts_with("//")) return "a comment starts with #";

  const auto equals = line.find('=');
  const std::string_view key = trimmed(line.substr(0, equals));
  const bool has_key =
      equals != std::string_view::npos && key.find_first_of(": \t") == std::string_view::npos;
  if (!has_key && !line.starts_with('[') && !line.starts_with('"'))
    return "expected key = value, [table] or a # comment";
  // The text before "=" may be part of a secret, so it is quoted only if it looks like one of our keys.
  const bool like_ours = key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_.") == std::string_view::npos;
  const std::string about = like_ours ? fmt::format("{}: ", key) : "";
  const std::string_view value = has_key ? trimmed(line.substr(equals + 1)) : "\"";
  if (parse_boolean(value)) return about + "write true or false, in lower case";
  if (value.empty()) return about + "the value is missing";
  if (value.find_first_of("\"'[{") != 0)
    return about + "put the value in quotes, unless it is a plain number, true or false";
  if (holds(line, "secret"))
    return "this is not valid TOML; put a secret that holds \\ or \" in single quotes";
  return std::string(description);
}

}  // namespace

struct Table::Document {
  std::filesystem::path file;
  toml::table root;
  std::map<KeyPath, std::vector<std::string>> known;
  std::string first_problem;
  std::map<KeyPath, std::string> secret_digests;  // Of the files that were read.

  [[nodiscard]] const toml::node* find(const KeyPath& path) const {
    const toml::node* node = &root;
    for (const std::string& key : path)
      node = node != nullptr && node->is_table() ? node->as_table()->get(key) : nullptr;
    return node;
  }

  const toml::node* ask(const KeyPath& table, Key key) {
    // A table of users or queues may have thousands of keys, and there a repeated one does no harm.
    constexpr std::size_t kFewKeys = 100;
    if (auto& keys = known[table]; keys.size() > kFewKeys || std::ranges::count(keys, key) == 0)
      keys.emplace_back(key);
    return find(extended(table, key));
  }

  [[nodiscard]] std::string describe(const KeyPath& path, std::string_view problem) const {
    KeyPath nearest_present = path;
    while (find(nearest_present) == nullptr) nearest_present.pop_back();
    const auto line = std::max(find(nearest_present)->source().begin.line, 1U);
    return fmt::format("{}:{}: {}: {}", file.string(), line, dotted(path), problem);
  }

  void note(const KeyPath& path, std::string_view problem) {
    if (first_problem.empty()) first_problem = describe(path, problem);
  }

  // Null, with the problem noted, unless the value is a `Value`.
  template <typename Value>
  const auto* ask_for(const KeyPath& table, Key key, std::string_view wanted) {
    const toml::node* node = ask(table, key);
    if (node != nullptr && !node->is<Value>())
      note(extended(table, key), fmt::format("expected {}, but this is {}", wanted, kind_of(*node)));
    return node == nullptr ? nullptr : node->as<Value>();
  }

  [[nodiscard]] std::string advice_for(const KeyPath& table, const std::string& key) const {
    // Queues and users have their names as keys, and TOML takes a bare dot in one for a further table.
    if (const toml::node* node = find(extended(table, key)); table.size() == 2 && node->is_table())
      return fmt::format("put a name with dots in quotes, as in [{}.\"{}.{}\"]", table.front(), table.back(),
                         key);
    const std::string nearby = nearest(key, known.at(table));
    std::vector<std::string> homes;
    for (const auto& [other, keys] : known)
      if (homes.size() < 3 && std::ranges::find(keys, key) != keys.end())
        homes.push_back(other.empty() ? "above the first [table]" : fmt::format("under [{}]", dotted(other)));
    if (!nearby.empty() && (homes.empty() || edit_distance(key, nearby) <= 1))
      return fmt::format("did you mean \"{}\"?", nearby);
    if (homes.empty()) return fmt::format("the keys here are {}", fmt::join(known.at(table), ", "));
    return fmt::format("it belongs {}", fmt::join(homes, " or "));
  }

  void add_digests(const KeyPath& path, const toml::table& table,  // NOLINT(misc-no-recursion)
                   std::map<std::string, std::string>& digests) const {
    for (const auto& [name, value] : table) {
      const KeyPath key = extended(path, name.str());
      if (value.is_table() && !value.as_table()->empty()) {
        add_digests(key, *value.as_table(), digests);
        continue;
      }
      std::ostringstream text;
      text << toml::json_formatter(value);
      if (secret_digests.contains(key)) text << secret_digests.at(key);
      digests[dotted(key)] = sha256(text.str());
    }
  }

  void check_keys() const {
    std::map<toml::source_index, std::pair<KeyPath, std::string>> unknown;
    for (const auto& [table, keys] : known) {
      const toml::node* node = find(table);
      if (node == nullptr || !node->is_table()) continue;
      const std::set<std::string_view> asked(keys.begin(), keys.end());
      for (const auto& [name, value] : *node->as_table())
        if (!asked.contains(name.str()))
          unknown[value.source().begin.line] = {table, std::string(name.str())};
    }
    if (unknown.empty()) return;
    const auto& [table, key] = unknown.begin()->second;
    throw UsageError("{}", describe(extended(table, key), "unknown key; " + advice_for(table, key)));
  }
};

Table::Table(std::shared_ptr<Document> document, std::vector<std::string> path)
    : document_(std::move(document)), path_(std::move(path)) {}

Table Table::parse(std::string_view text, const std::filesystem::path& file) {
  try {
    return {std::make_shared<Document>(Document{file, toml::parse(text)}), {}};
  } catch (const toml::parse_error& error) {
    throw UsageError("{}:{}: {}", file.string(), error.source().begin.line, explain_syntax(error, text));
  }
}

void Table::check() const {
  document_->check_keys();
  if (!document_->first_problem.empty()) throw UsageError("{}", document_->first_problem);
}

std::map<std::string, std::string> Table::digests() const {
  std::map<std::string, std::string> all;
  document_->add_digests({}, document_->root, all);
  return all;
}

void Table::refuse(Key key, const std::string& problem) { document_->note(extended(path_, key), problem); }

bool Table::present() const { return document_->find(path_) != nullptr; }

bool Table::has(Key key) const { return document_->find(extended(path_, key)) != nullptr; }

std::vector<std::string> Table::keys() const {
  std::vector<std::string> all;
  if (const toml::node* node = document_->find(path_); node != nullptr && node->is_table())
    for (const auto& entry : *node->as_table()) all.emplace_back(entry.first.str());
  return all;
}

Table Table::table(Key key) {
  KeyPath path = extended(path_, key);
  document_->ask_for<toml::table>(path_, key, fmt::format("a [{}] table", dotted(path)));
  return {document_, std::move(path)};
}

std::optional<std::string> Table::text_or_empty(Key key) {
  const auto* value = document_->ask_for<std::string>(path_, key, "text in quotes");
  return value == nullptr ? std::nullopt : std::optional<std::string>{trimmed(value->get())};
}

std::optional<std::string> Table::text(Key key) {
  if (auto value = text_or_empty(key); value != "") return value;
  refuse(key, "it must not be empty");
  return std::nullopt;
}

std::optional<std::string> Table::verbatim(Key key) {
  const auto* value = document_->ask_for<std::string>(path_, key, "text in quotes");
  return value == nullptr ? std::nullopt : std::optional(value->get());
}

bool Table::is_list(Key key) const {
  const toml::node* node = document_->find(extended(path_, key));
  return node != nullptr && node->is_array();
}

std::optional<std::string> Table::scalar(Key key) {
  const toml::node* node = document_->ask(path_, key);
  if (node == nullptr) return std::nullopt;
  if (const auto* whole = node->as_integer()) return std::to_string(whole->get());
  if (const auto* decimal = node->as_floating_point()) return fmt::format("{}", decimal->get());
  if (const auto* flag = node->as_boolean()) return fmt::format("{}", flag->get());
  return text_or_empty(key);
}

std::vector<std::string> Table::texts(Key key) {
  const toml::node* node = document_->ask(path_, key);
  std::vector<std::string> all;
  const auto take = [&](const toml::node& item) {
    if (item.is_string()) return void(all.emplace_back(trimmed(item.as_string()->get())));
    refuse(key, fmt::format("expected a list of texts in quotes, but found {}", kind_of(item)));
  };
  if (node != nullptr && node->is_array()) {
    for (const toml::node& item : *node->as_array()) take(item);
  } else if (node != nullptr) {
    take(*node);
  }
  return all;
}

std::optional<std::string> Table::choice(Key key, const std::vector<std::string>& allowed) {
  if (!text(key)) return std::nullopt;
  const auto chosen = choices(key, allowed);
  return chosen.empty() ? std::nullopt : std::optional{chosen.front()};
}

std::vector<std::string> Table::choices(Key key, const std::vector<std::string>& allowed) {
  std::vector<std::string> chosen;
  for (const std::string& word : texts(key)) {
    if (std::ranges::find(allowed, lower_case(word)) != allowed.end()) {
      chosen.push_back(lower_case(word));
    } else {
      refuse(key, fmt::format(R"("{}" is not one of {}{})", word, fmt::join(allowed, ", "),
                              did_you_mean(word, allowed)));
    }
  }
  return chosen;
}

std::optional<bool> Table::boolean(Key key) {
  const auto* value = document_->ask_for<bool>(path_, key, "true or false");
  return value == nullptr ? std::nullopt : std::optional{value->get()};
}

std::optional<std::uint64_t> Table::number(Key key, std::uint64_t least, std::uint64_t most) {
  const auto* value = document_->ask_for<std::int64_t>(path_, key, "a whole number");
  if (value == nullptr) return std::nullopt;
  const auto count = static_cast<std::uint64_t>(value->get());
  if (value->get() >= 0 && count >= least && count <= most) return count;
  refuse(key, value->get() < 0 || count < least ? fmt::format("it must be at least {}", least)
                                                : fmt::format("it must be at most {}", most));
  return std::nullopt;
}

std::optional<std::uint64_t> Table::bytes(Key key, std::uint64_t least, std::uint64_t most) {
  constexpr std::string_view kWanted = "a size such as \"64MiB\"";
  if (const toml::node* node = document_->ask(path_, key); node != nullptr && node->is_integer())
    return number(key, least, most);
  const auto* value = document_->ask_for<std::string>(path_, key, kWanted);
  if (value == nullptr) return std::nullopt;
  const auto size = parse_bytes(value->get());
  if (size && *size >= least && *size <= most) return size;
  refuse(key, !size           ? fmt::format("\"{}\" is not {}", value->get(), kWanted)
              : *size < least ? "it must be at least " + format_bytes(least)
                              : "it must be at most " + format_bytes(most));
  return std::nullopt;
}

std::optional<Duration> Table::duration(Key key, Duration least, Duration most) {
  constexpr std::string_view kWanted = R"(a duration with its unit, such as "500ms" or "2s")";
  const auto* value = document_->ask_for<std::string>(path_, key, kWanted);
  if (value == nullptr) return std::nullopt;
  const auto length = parse_duration(value->get());
  if (length && *length >= least && *length <= most) return length;
  refuse(key, !length           ? fmt::format("\"{}\" is not {}", value->get(), kWanted)
              : *length < least ? "it must be at least " + format_duration(least)
                                : "it must be at most " + format_duration(most));
  return std::nullopt;
}

std::optional<Address> Table::address(Key key) {
  if (document_->ask_for<std::string>(path_, key, "\"HOST:PORT\"") == nullptr) return std::nullopt;
  const auto all = addresses(key);
  if (all.size() > 1) refuse(key, "it takes one address");
  return all.empty() ? std::nullopt : std::optional{all.front()};
}

std::vector<Address> Table::addresses(Key key) {
  std::vector<Address> all;
  for (const std::string& list : texts(key)) {
    for (const std::string& item : split(list, ',')) {
      if (const auto parsed = Address::parse(trimmed(item))) {
        all.push_back(*parsed);
      } else {
        refuse(key, fmt::format(R"("{}" is not HOST:PORT, such as "127.0.0.1:7450" or "[::1]:7450")", item));
      }
    }
  }
  return all;
}

std::optional<std::filesystem::path> Table::path(Key key) {
  const auto written = text(key);
  if (!written) return std::nullopt;
  if (written->starts_with('~')) refuse(key, "~ is not expanded here; write the whole path");
  if (printable(*written) != *written) refuse(key, "it holds a control character; separate folders with /");
  return (std::filesystem::absolute(document_->file).parent_path() / *written).lexically_normal();
}

std::optional<std::string> Table::secret(Key key) {
  text(key);  // Refuses an empty one.
  return secret_or_empty(key);
}

std::optional<std::string> Table::secret_or_empty(Key key) {
  const std::string file_key = std::string(key) + "_file";
  auto written = text_or_empty(key);
  const auto file = path(file_key);
  if (!file) return written;
  if (written) refuse(file_key, fmt::format("give either {} or {}, not both", key, file_key));
  try {
    std::string content = read_secret_file(*file);
    document_->secret_digests[extended(path_, file_key)] = sha256(content);
    return content;
  } catch (const UsageError& error) {
    refuse(file_key, error.what());
    return std::nullopt;
  }
}

std::string toml_string(std::string_view text) {
  std::string out = "\"";
  for (const char letter : backslashed(text, R"("\)")) {
    const auto code = static_cast<unsigned char>(letter);
    out += code < ' ' || code == 0x7f ? fmt::format("\\u{:04x}", code) : std::string(1, letter);
  }
  return out + '"';
}

std::string toml_list(std::vector<std::string> texts) {
  for (std::string& text : texts) text = toml_string(text);
  return fmt::format("[{}]", fmt::join(texts, ", "));
}

}  // namespace baton::config
