#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern_index.h"
#include "broker/queues/divert.h"

namespace baton::queues {

std::string encode_divert(const Divert& divert);
std::optional<Divert> decode_divert(std::string_view value);

// The diverts in force, found by the address that a message is sent to.
class Diverts {
 public:
  [[nodiscard]] bool empty() const { return by_name_.empty(); }
  [[nodiscard]] std::size_t size() const { return by_name_.size(); }
  [[nodiscard]] const Divert* find(const std::string& name) const;
  [[nodiscard]] DivertsByName all() const;
  // `filter` is its selector.
  void set(const std::string& name, const Divert& divert, Filter filter);
  void erase(const std::string& name);

  // Each divert takes a message once at most, counted from this call.
  void begin_message() { ++message_number_; }
  // Adds the diverts that take the message at that address, and returns whether they are exclusive. Without a
  // message, it adds all that could, and returns false.
  bool follow(std::string_view address, const Message* message, std::vector<const Divert*>& taken);

 private:
  struct Entry {
    Divert divert;
    Filter filter;
    std::uint64_t last_taken = 0;
  };

  std::map<std::string, Entry, std::less<>> by_name_;
  PatternIndex<std::vector<Entry*>> by_source_;
  std::uint64_t message_number_ = 0;
};

}  // namespace baton::queues
