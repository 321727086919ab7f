#include "import/instance/java_files.h"

#include <unicode/unistr.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/error.h"
#include "base/parse.h"
#include "config/text_file.h"

namespace baton::instance_import {
namespace {

constexpr std::string_view kBlanks = " \t\f";

std::string text_or_nothing(const std::filesystem::path& file) {
  std::error_code unreadable;
  return std::filesystem::file_size(file, unreadable) == 0 ? "" : config::read_text_file(file);
}

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

// Java writes these files in Latin-1 with \uXXXX for the rest, and editors write UTF-8.
std::string unescaped(const std::string& text, const std::string& place) {
  const auto size = static_cast<std::int32_t>(text.size());
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, text.data(), size, &status);
  const icu::UnicodeString in(text.data(), size, status == U_INVALID_CHAR_FOUND ? "ISO-8859-1" : "UTF-8");
  icu::UnicodeString out;
  for (std::int32_t i = 0; i < in.length();) {
    if (in[i++] != u'\\') {
      out += in[i - 1];
    } else if (std::u16string_view(u"utnrf").find(in[i]) != std::u16string_view::npos) {
      const UChar32 character = in.unescapeAt(i);
      if (character < 0) throw UsageError("{}: \\u needs four hexadecimal digits", place);
      out += character;
    } else if (i < in.length()) {
      out += in[i++];
    }
  }
  std::string result;
  return out.toUTF8String(result);
}

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

struct Token {
  std::string text;
  std::string place;
};

std::vector<Token> login_tokens(const std::filesystem::path& file) {
  const std::string text = config::read_text_file(file);
  std::vector<Token> tokens;
  std::ptrdiff_t line = 1;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string place = fmt::format("{}:{}", file.filename().string(), line);
    std::size_t size = std::clamp<std::size_t>(rest.find_first_of(" \t\r\n{};=\""), 1, rest.size());
    if (rest.starts_with("//")) {
      size = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      size = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else if (rest.starts_with('"')) {
      std::istringstream input{std::string(rest.substr(0, rest.find('\n')))};
      std::string value;
      if (!(input >> std::quoted(value))) throw UsageError("{}: a quotation mark is not closed", place);
      size = static_cast<std::size_t>(input.tellg());
      tokens.push_back({value, place});
    } else if (!trimmed(rest.substr(0, size)).empty()) {
      tokens.push_back({std::string(rest.substr(0, size)), place});
    }
    line += std::ranges::count(rest.substr(0, size), '\n');
    rest.remove_prefix(size);
  }
  return tokens;
}

}  // namespace

std::map<std::string, Property> read_properties(const std::filesystem::path& file) {
  std::vector<std::string> lines = split(text_or_nothing(file), '\n');
  for (std::string& line : lines)
    if (line.ends_with('\r')) line.pop_back();
  std::map<std::string, Property> properties;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string place = fmt::format("{}:{}", file.filename().string(), i + 1);
    std::string line(without_leading_blanks(lines[i]));
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    while (is_continued(line)) {
      line.pop_back();
      if (i + 1 < lines.size()) line += without_leading_blanks(lines[++i]);
    }
    std::size_t end = 0;
    while (end < line.size() && std::string_view("=: \t\f").find(line[end]) == std::string_view::npos)
      end += line[end] == '\\' ? 2 : 1;
    std::string_view value = without_leading_blanks(std::string_view(line).substr(end));
    if (value.starts_with('=') || value.starts_with(':')) value = without_leading_blanks(value.substr(1));
    properties[unescaped(line.substr(0, end), place)] = {unescaped(std::string(value), place), place};
  }
  return properties;
}

std::vector<LoginModule> read_login_config(const std::filesystem::path& file) {
  const std::vector<Token> tokens = login_tokens(file);
  std::size_t at = 0;
  const auto peek = [&]() -> const Token& {
    if (at == tokens.size()) throw UsageError("{}: the file ends before }};", tokens.back().place);
    return tokens[at];
  };
  const auto next = [&] {
    std::string text = peek().text;
    ++at;
    return text;
  };
  const auto expect = [&](std::string_view sign) {
    if (next() != sign) throw UsageError("{}: expected {}", tokens[at - 1].place, sign);
  };

  std::vector<LoginModule> modules;
  while (at < tokens.size()) {
    const std::string domain = next();
    expect("{");
    while (peek().text != "}") {
      LoginModule entry{.domain = domain, .place = peek().place};
      entry.type = split(next(), '.').back();
      entry.flag = lower_case(next());
      while (peek().text != ";") {
        const std::string key = next();
        expect("=");
        entry.options[key] = next();
      }
      expect(";");
      modules.push_back(std::move(entry));
    }
    expect("}");
    expect(";");
  }
  return modules;
}

std::map<std::string, std::string> read_system_properties(const std::filesystem::path& file) {
  std::map<std::string, std::string> properties;
  for (std::string line : split(text_or_nothing(file), '\n')) {
    if (trimmed(line).starts_with('#')) continue;
    std::ranges::replace(line, '"', ' ');
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      const std::size_t equals = word.find('=');
      if (word.starts_with("-D") && equals != std::string::npos &&
          word.find_first_of("$`'") == std::string::npos)
        properties[word.substr(2, equals - 2)] = word.substr(equals + 1);
    }
  }
  return properties;
}

}  // namespace baton::instance_import
