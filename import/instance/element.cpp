#include "import/instance/element.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/parse.h"

namespace baton::instance_import {
namespace {

template <typename Number>
Number number_in(const Element& element, std::string_view expected) {
  std::string_view text = element.text();
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(static_cast<double>(number)))
    element.refuse(fmt::format("expected {}, not \"{}\"", expected, text));
  return number;
}

const Element* opened(const Element& element) {
  element.seen = std::max(element.seen, Element::Seen::kItself);
  return &element;
}

}  // namespace

const Element* Element::find(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &Element::name);
  return found == children.end() ? nullptr : opened(*found);
}

const Element& Element::required(std::string_view child) const {
  const Element* found = find(child);
  if (found == nullptr || found->text().empty()) refuse(fmt::format("{} is missing or empty", child));
  return *found;
}

std::vector<const Element*> Element::all(std::string_view child) const {
  std::vector<const Element*> found;
  for (const Element& each : children)
    if (each.name == child) found.push_back(opened(each));
  return found;
}

std::vector<const Element*> Element::all(std::string_view list, std::string_view child) const {
  std::vector<const Element*> found;
  for (const Element* each : all(list)) std::ranges::copy(each->all(child), std::back_inserter(found));
  return found;
}

std::string Element::text_of(std::string_view child, std::string_view otherwise) const {
  const Element* found = find(child);
  return found != nullptr ? found->text() : std::string(otherwise);
}

const std::string& Element::text() const {
  if (!missing_property.empty())
    refuse(fmt::format("${{{0}}} has no value; pass --property {0}=VALUE", missing_property));
  return content;
}

bool Element::boolean() const {
  const std::string word = lower_case(text());
  if (word != "true" && word != "false") refuse(fmt::format("expected true or false, not \"{}\"", text()));
  return word == "true";
}

std::int64_t Element::number() const { return number_in<std::int64_t>(*this, "a whole number"); }

double Element::fraction() const { return number_in<double>(*this, "a number such as 1.5"); }

std::int64_t Element::bytes() const {
  if (text().starts_with('-')) return number();
  const std::size_t digits = std::min(content.find_first_not_of("0123456789"), content.size());
  const auto count = parse_number(content.substr(0, digits));
  std::string unit = lower_case(trimmed(std::string_view(content).substr(digits)));
  if (unit.ends_with('b')) unit.pop_back();
  if (unit.size() == 2 && unit.ends_with('i')) unit.pop_back();
  int shift = 0;
  for (const std::string_view known : {"", "k", "m", "g"}) {
    if (count && unit == known && *count <= std::uint64_t{std::numeric_limits<std::int64_t>::max()} >> shift)
      return static_cast<std::int64_t>(*count << shift);
    shift += 10;
  }
  refuse(fmt::format("expected a size such as 1048576, 512K, 10MB or 2GiB, not \"{}\"", content));
}

void Element::refuse(std::string_view problem) const {
  throw UsageError("{}: {}: {}", place, label, problem);
}

std::vector<std::string> comma_list(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string& item : split(text, ','))
    if (!trimmed(item).empty()) items.emplace_back(trimmed(item));
  return items;
}

}  // namespace baton::instance_import
