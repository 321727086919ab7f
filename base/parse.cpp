#include "base/parse.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <utility>

namespace baton {
namespace {

// The spellings of one unit, separated by commas, and its size.
using Unit = std::pair<std::string_view, double>;

std::optional<std::uint64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
  text = trimmed(text);
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  double amount = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), amount);
  if (parsed.ec != std::errc{} || parsed.ptr != digits.end()) return std::nullopt;

  const std::string unit = lower_case(trimmed(text.substr(digits.size())));
  if (unit.empty() && amount == 0) return 0;
  for (const auto& [spellings, size] : units) {
    const auto names = split(spellings, ',');
    if (std::ranges::find(names, unit) == names.end()) continue;
    const double total = amount * size;
    // Rounding to zero would turn a small limit into none.
    if (total > 0x1p53 || (total > 0 && total < 1)) return std::nullopt;
    return static_cast<std::uint64_t>(std::llround(total));
  }
  return std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return out;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc{} && parsed.ptr == text.end() ? std::optional{number} : std::nullopt;
}

std::optional<Duration> parse_duration(std::string_view text) {
  const auto millis = parse_quantity(text, {{"ms,msec,millisecond,milliseconds", 1},
                                            {"s,sec,secs,second,seconds", 1e3},
                                            {"m,min,mins,minute,minutes", 60e3},
                                            {"h,hr,hour,hours", 3600e3},
                                            {"d,day,days", 86400e3}});
  // Longer durations would overflow a timer, which counts nanoseconds in 64 bits.
  constexpr Duration kCentury = 36500 * 24h;
  if (!millis || Duration(*millis) > kCentury) return std::nullopt;
  return Duration(*millis);
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  return parse_quantity(text, {{",b,byte,bytes", 1},
                               {"kib,ki", 0x1p10},
                               {"mib,mi", 0x1p20},
                               {"gib,gi", 0x1p30},
                               {"tib,ti", 0x1p40},
                               {"kb", 1e3},
                               {"mb", 1e6},
                               {"gb", 1e9},
                               {"tb", 1e12}});
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  constexpr std::size_t kMaxCompared = 64;
  const std::string a = lower_case(from.substr(0, kMaxCompared));
  const std::string b = lower_case(to.substr(0, kMaxCompared));
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t changed = a[i - 1] == b[j - 1] ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + changed});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  std::string best;
  std::size_t best_distance = std::min<std::size_t>(word.size() / 2, word.size() < 12 ? 2 : 3) + 1;
  for (const std::string& candidate : candidates) {
    std::size_t distance = edit_distance(word, candidate);
    // A shortened name, such as "data" for "data_dir", counts as close despite its edit distance.
    if (word.size() > 2 && candidate.find(word) != std::string::npos)
      distance = std::min(distance, word.size() > 3 ? 2UL : 1UL);
    if (distance >= best_distance) continue;
    best = candidate;
    best_distance = distance;
  }
  return best;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string guess = nearest(word, candidates);
  return guess.empty() ? "" : "; did you mean \"" + guess + "\"?";
}

}  // namespace baton
