#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "broker/admin/request.h"

namespace baton::admin {

// One way to sort a list, by a text or else by a number.
template <typename Item>
struct SortKey {
  std::string_view name;
  double (*number)(const Item&) = nullptr;
  std::string_view (*text)(const Item&) = nullptr;
};

// How a request wants a long list filtered, sorted and divided into pages.
class Listing {
 public:
  static constexpr std::uint64_t kDefaultPageSize = 50;
  static constexpr std::uint64_t kLargestPage = 1000;

  // Its own fields, and `others`.
  static std::vector<std::string> fields_with(std::vector<std::string> others);

  // Throws a UsageError.
  explicit Listing(const Request& request);

  [[nodiscard]] bool passes(std::string_view text) const;

  // The items that the answer is to show, in its order. The first of `keys` is the default. Equal items keep
  // their order.
  template <typename Item>
  [[nodiscard]] std::vector<const Item*> choose(const std::vector<Item>& items,
                                                const std::vector<SortKey<Item>>& keys) {
    std::vector<std::string> names;
    names.reserve(keys.size());
    for (const auto& key : keys) names.emplace_back(key.name);
    const SortKey<Item>& key = keys[index_of_sort(names)];
    const bool descending = descending_.value_or(key.text == nullptr);
    std::vector<const Item*> chosen;
    chosen.reserve(items.size());
    for (const Item& item : items) chosen.push_back(&item);
    const auto before = [&](const Item* a, const Item* b) {
      return key.text != nullptr ? key.text(*a) < key.text(*b) : key.number(*a) < key.number(*b);
    };
    std::stable_sort(chosen.begin(), chosen.end(),
                     [&](const Item* a, const Item* b) { return descending ? before(b, a) : before(a, b); });
    const auto [first, end] = page_of(items.size());
    return {chosen.begin() + first, chosen.begin() + end};
  }

  // After choose(). `item` is as for Reply::ok_list().
  void answer(const Reply& reply, std::size_t size, std::function<Json(std::size_t index)> item) const;

 private:
  [[nodiscard]] std::size_t index_of_sort(const std::vector<std::string>& names) const;
  std::pair<std::ptrdiff_t, std::ptrdiff_t> page_of(std::size_t total);

  std::string filter_;
  std::optional<std::string> sort_;
  std::optional<bool> descending_;
  bool paged_;
  std::uint64_t page_;
  std::uint64_t page_size_;
  std::uint64_t total_ = 0;
};

}  // namespace baton::admin
