#include "broker/admin/listing.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/parse.h"

namespace baton::admin {

std::vector<std::string> Listing::fields_with(std::vector<std::string> others) {
  others.insert(others.end(), {"filter", "sort", "order", "page", "page_size"});
  return others;
}

Listing::Listing(const Request& request)
    : filter_(lower_case(trimmed(request.text("filter").value_or("")))),
      sort_(request.text("sort")),
      paged_(request.has("page") || request.has("page_size")),
      page_(request.number("page").value_or(1)),
      page_size_(request.number("page_size").value_or(kDefaultPageSize)) {
  if (page_ == 0) throw UsageError("the first page is 1");
  if (page_size_ == 0 || page_size_ > kLargestPage)
    throw UsageError("page_size must be from 1 to {}", kLargestPage);
  if (const auto order = request.text("order")) {
    if (order != "ascending" && order != "descending")
      throw UsageError("order is ascending or descending, not \"{:.100}\"", *order);
    descending_ = order == "descending";
  }
}

bool Listing::passes(std::string_view text) const {
  return filter_.empty() || lower_case(text).find(filter_) != std::string::npos;
}

std::size_t Listing::index_of_sort(const std::vector<std::string>& names) const {
  if (!sort_) return 0;
  std::string name = lower_case(*sort_);
  std::ranges::replace(name, '-', '_');
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw UsageError("sort is one of {}, not \"{:.100}\"", fmt::join(names, ", "), *sort_);
  return found - names.begin();
}

std::pair<std::ptrdiff_t, std::ptrdiff_t> Listing::page_of(std::size_t total) {
  total_ = total;
  if (!paged_) return {0, total};
  page_ = std::min(page_, total == 0 ? 1 : 1 + (total - 1) / page_size_);
  return {(page_ - 1) * page_size_, std::min(page_ * page_size_, total)};
}

void Listing::answer(const Reply& reply, std::size_t size,
                     std::function<Json(std::size_t index)> item) const {
  if (!paged_) return reply.ok_list(size, std::move(item));
  Json page{{"total", total_}, {"page", page_}, {"page_size", page_size_}, {"items", Json::array()}};
  Json& items = page["items"];
  for (std::size_t index = 0; index < size; ++index) items.push_back(item(index));
  reply.ok(page);
}

}  // namespace baton::admin
