#include "broker/selector/selector.h"

#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <random>
#include <string>

#include "base/error.h"

namespace baton {
namespace {

Selector::Value sample_field(std::string_view name) {
  using Text = std::string_view;
  static const std::map<Text, Selector::Value> fields{
      {"color", Text("red")},
      {"quote", Text("it's")},
      {"city", Text("Zürich")},
      {"rate", Text("5%_off")},
      {"my-name", Text("x")},
      {"größe", std::int64_t{2}},
      {"n", std::int64_t{7}},
      {"lowest", std::numeric_limits<std::int64_t>::min()},
      {"price", 2.5},
      {"single", double{0.1F}},
      {"yes", true},
      {"no", false},
  };
  const auto found = fields.find(name);
  return found == fields.end() ? Selector::Value{} : found->second;
}

// Unknown shows as neither the selector nor its negation matching.
std::string truth_of(const std::string& text) {
  if (Selector(text).matches(sample_field)) return "true";
  return Selector("NOT (" + text + ")").matches(sample_field) ? "false" : "unknown";
}

void expect_truth(const char* truth, std::initializer_list<const char*> selectors) {
  for (const char* text : selectors) EXPECT_EQ(truth_of(text), truth) << text;
}

std::string refusal_of(const std::string& text) {
  try {
    return "accepted " + Selector(text).text();
  } catch (const Error& error) {
    return error.what();
  }
}

std::string times(std::size_t count, const std::string& text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Selector, BlankSelectsEverything) { expect_truth("true", {"", " \r\n\t"}); }

TEST(Selector, Compares) {
  expect_truth("true", {"color = 'red'", "color <> 'Red'", "quote = 'it''s'", "n = 7.0", "n > price",
                        "n >= 7", "price <= 2.5", "yes", "yes = TRUE", "no <> true", "\"my-name\" = 'x'",
                        "größe < 3", "9007199254740993 > 9007199254740992"});
  expect_truth("false",
               {"color = 'blue'", "n < 7", "no", "n = '7'", "n <> '7'", "color > 1", "color >= color"});
  expect_truth("unknown", {"Color = 'red'", "missing <> 1", "missing = missing", "n = NULL", "missing", "n"});
}

TEST(Selector, HasThreeValuedLogic) {
  expect_truth("true", {"missing OR yes", "yes or missing", "yes OR no AND no", "NOT no AND yes", "NOT n = 8",
                        "missing IS NULL", "n is not null"});
  expect_truth("false", {"missing AND no", "no AND missing", "(yes OR no) AND no", "n IS NULL"});
  expect_truth("unknown", {"missing AND yes", "no OR missing", "NOT missing", "missing AND missing"});
}

TEST(Selector, CalculatesAsJavaDoes) {
  expect_truth("true", {"1 + 2 * 3 = n", "10 - 2 - 1 = n", "n / 2 = 3", "n / 2.0 = 3.5", "n % 4 = 3",
                        "-n = -7", "- - n = +7", "n-1 = 6", "lowest / -1 = lowest", "lowest % -1 = 0",
                        "lowest - 1 > 0", "price / 0 > 1e300", "price * 2 + 1 - 0.5 = 5.5"});
  expect_truth("unknown", {"n / 0 = 1", "missing + 1 > 0", "color + 1 > 0"});
}

TEST(Selector, ReadsJavaNumbers) {
  expect_truth("true", {"0x1F = 31", "0xE+1 = 15", "010 = 8", "7L = n", "7. = n", ".5 = 0.5", "25E-1 = price",
                        "7d = n", "single = 0.1f", "lowest = -9223372036854775808", "0 = 0L"});
}

TEST(Selector, TestsRangesAndLists) {
  expect_truth("true", {"n BETWEEN 7 AND 7", "n NOT BETWEEN 8 AND 9 AND yes", "n NOT BETWEEN 8 AND missing",
                        "color IN ('white', 'red', 'blue')", "color NOT IN ('blue')"});
  expect_truth("false", {"n BETWEEN 1 AND 6", "n NOT BETWEEN 1 AND 7", "n IN ('7')"});
  expect_truth("unknown", {"missing BETWEEN 1 AND 2", "n BETWEEN 1 AND missing", "missing NOT IN ('a')"});
}

TEST(Selector, MatchesPatterns) {
  expect_truth("true", {"color LIKE 'r%'", "color LIKE '%%red%'", "city LIKE 'Z_rich'", "city LIKE '%ü%'",
                        "rate LIKE '5!%!_%' ESCAPE '!'", "color NOT LIKE 'r.d'", "'' LIKE '%'"});
  expect_truth("false", {"color LIKE 'r_'", "color LIKE ''", "color LIKE 'r!_d' ESCAPE '!'", "n LIKE '7'"});
  expect_truth("unknown", {"missing LIKE '%'", "missing NOT LIKE '%'"});
}

bool like_by_backtracking(std::string_view text, std::string_view pattern) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == '%')
    return like_by_backtracking(text, pattern.substr(1)) ||
           (!text.empty() && like_by_backtracking(text.substr(1), pattern));
  return !text.empty() && (pattern[0] == '_' || pattern[0] == text[0]) &&
         like_by_backtracking(text.substr(1), pattern.substr(1));
}

TEST(Selector, PatternsAgreeWithBacktracking) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 8, ' ');
    for (char& c : text) c = letters[random() % letters.size()];
    return text;
  };
  for (int i = 0; i < 3000; ++i) {
    const auto text = word("ab");
    const auto pattern = word("ab%_");
    const auto selector = fmt::format("'{}' LIKE '{}'", text, pattern);
    ASSERT_EQ(Selector(selector).matches(sample_field), like_by_backtracking(text, pattern)) << selector;
  }
}

TEST(Selector, APatternThatWouldBacktrackForeverEnds) {
  const std::string text(20'000, 'a');
  const Selector selector("x LIKE '" + times(200, "%a") + "b'");
  EXPECT_FALSE(selector.matches([&](auto) { return Selector::Value{std::string_view(text)}; }));
}

TEST(Selector, RefusalsNameTheCauseAndThePlace) {
  const std::map<std::string, std::string> causes{
      {"color = 'red", "position 9: the quote is never closed"},
      {"n != 1", "position 3: write <> instead of !="},
      {"n = ", "position 5: expected a name or a value, found the end"},
      {"n = 1 2", "expected an operator or the end, found 2"},
      {"(n = 1", "expected ), found the end"},
      {"n + 1", "expected a condition, found a number"},
      {"1 AND yes", "position 1: expected a condition"},
      {"color > 'a'", "position 9: expected a number, found a string"},
      {"n IN (1)", "expected a string in single quotes"},
      {"n NOT 1", "expected BETWEEN, IN or LIKE"},
      {"n = 9223372036854775808", "within the range"},
      {"n = 12abc", "found 12abc"},
      {"n = 0x", "found 0x"},
      {"a LIKE 'x' ESCAPE 'ab'", "ESCAPE takes one character"},
      {"a LIKE 'x!' ESCAPE '!'", "ends with its escape character"},
      {"a \x1b b", "unexpected \\x1b"},
  };
  for (const auto& [text, cause] : causes) EXPECT_THAT(refusal_of(text), testing::HasSubstr(cause)) << text;
}

TEST(Selector, IsBounded) {
  using testing::HasSubstr;
  const auto most = Selector::kMaxNesting;
  EXPECT_EQ(truth_of(times(most, "(") + "yes" + times(most, ")")), "true");
  EXPECT_THAT(refusal_of(times(most + 1, "(") + "yes" + times(most + 1, ")")), HasSubstr("nested"));
  EXPECT_THAT(refusal_of(times(4000, "NOT ") + "yes"), HasSubstr("nested"));
  EXPECT_THAT(refusal_of(times(9000, "-") + "n = 1"), HasSubstr("nested"));
  EXPECT_EQ(truth_of(times(8000, "1+") + "0 = 8000"), "true");
  EXPECT_THAT(refusal_of(std::string(Selector::kMaxBytes + 1, ' ')), HasSubstr("the limit is 16384"));
  EXPECT_EQ(truth_of(fmt::format("'{0}' LIKE '{0}'", times(255, "é"))), "true");
  EXPECT_THAT(refusal_of("a LIKE '" + times(256, "x") + "'"), HasSubstr("longer than 255"));
  EXPECT_THAT(refusal_of(times(65, "a LIKE 'x' OR ") + "no"), HasSubstr("more than 64 LIKE"));
}

}  // namespace
}  // namespace baton
