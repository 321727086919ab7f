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
