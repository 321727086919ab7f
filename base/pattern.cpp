#include "base/pattern.h"

#include <algorithm>

namespace baton {
namespace {

// Walks over the words of an address.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  [[nodiscard]] bool done() const { return start_ > text_.size(); }
  [[nodiscard]] std::string_view word() const { return text_.substr(start_, end() - start_); }
  void advance() { start_ = end() + 1; }

 private:
  [[nodiscard]] std::size_t end() const { return std::min(text_.find('.', start_), text_.size()); }

  std::string_view text_;
  std::size_t start_ = 0;
};

}  // namespace

std::vector<std::string_view> words_of(std::string_view address) {
  std::vector<std::string_view> all;
  for (Words words(address); !words.done(); words.advance()) all.push_back(words.word());
  return all;
}

bool is_pattern(std::string_view address) {
  for (Words words(address); !words.done(); words.advance())
    if (words.word() == "*" || words.word() == "#") return true;
  return false;
}

bool patterns_overlap(std::string_view one, std::string_view other) {
  std::vector<std::string_view> a = words_of(one);
  std::vector<std::string_view> b = words_of(other);
  const auto has_any = [](const auto& words) { return std::ranges::count(words, "#") > 0; };
  const auto fit = [](std::string_view x, std::string_view y) { return x == y || x == "*" || y == "*"; };
  if (has_any(a) && has_any(b)) {
    // Each `#` can take the other's middle, so only the words before the first and after the last can clash.
    const auto ends_fit = [&](auto x, auto y) {
      for (; *x != "#" && *y != "#"; ++x, ++y)
        if (!fit(*x, *y)) return false;
      return true;
    };
    return ends_fit(a.begin(), b.begin()) && ends_fit(a.rbegin(), b.rbegin());
  }
  if (has_any(b)) a.swap(b);
  // reached[n]: the words of `a` so far can stand for the first n of `b`.
  std::vector<bool> reached(b.size() + 1);
  reached[0] = true;
  for (const std::string_view word : a) {
    std::vector<bool> next(reached.size());
    for (std::size_t n = 0; n < reached.size(); ++n)
      next[n] =
          word == "#" ? reached[n] || (n > 0 && next[n - 1]) : n > 0 && reached[n - 1] && fit(word, b[n - 1]);
    reached.swap(next);
  }
  return reached.back();
}

bool is_more_specific(std::string_view pattern, std::string_view other) {
  if (is_pattern(pattern) != is_pattern(other)) return is_pattern(other);
  const auto is_open = [](std::string_view text) { return std::ranges::count(words_of(text), "#") > 0; };
  if (is_open(pattern) != is_open(other)) return is_open(other);
  // A pattern that has ended asks for more than one that goes on with `#`, and for less than any other.
  const auto rank = [](const Words& words) {
    if (words.done()) return 2;
    return words.word() == "#" ? 3 : words.word() == "*" ? 1 : 0;
  };
  for (Words a(pattern), b(other); !a.done() || !b.done(); a.advance(), b.advance()) {
    if (rank(a) != rank(b)) return rank(a) < rank(b);
    if (a.done()) break;
  }
  return pattern < other;
}

bool matches_pattern(std::string_view pattern, std::string_view address) {
  Words wanted(pattern);
  Words given(address);
  // Where to resume after a mismatch: the last `#` then takes one more word.
  Words wanted_again = wanted;
  Words given_again = given;
  bool can_retry = false;
  while (!given.done()) {
    if (!wanted.done() && wanted.word() == "#") {
      wanted.advance();
      wanted_again = wanted;
      given_again = given;
      can_retry = true;
    } else if (!wanted.done() &&
               (wanted.word() == "*" ? given.word() != "#" : wanted.word() == given.word())) {
      wanted.advance();
      given.advance();
    } else if (can_retry) {
      given_again.advance();
      given = given_again;
      wanted = wanted_again;
    } else {
      return false;
    }
  }
  while (!wanted.done() && wanted.word() == "#") wanted.advance();
  return wanted.done();
}

}  // namespace baton
