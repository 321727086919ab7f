#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace baton::instance_import {

// An XML element, or an attribute, whose name then starts with `@`. Each remembers whether the import has
// dealt with it, so that the report can list the rest. A value of the wrong kind is a UsageError with its
// place.
struct Element {
  enum class Seen { kNo, kItself, kWithChildren };

  std::string name;
  std::string label;  // For the report: "address[orders]/anycast".
  std::string place;  // "broker.xml:12"
  std::string content;
  std::string missing_property;  // One that `content` needs, and that has neither a value nor a default.
  std::vector<Element> children;
  mutable Seen seen = Seen::kNo;

  // These mark what they return as seen. Of several with one name, find() takes the first, as Artemis does.
  [[nodiscard]] const Element* find(std::string_view child) const;
  [[nodiscard]] const Element& required(std::string_view child) const;
  [[nodiscard]] std::vector<const Element*> all(std::string_view child) const;
  [[nodiscard]] std::vector<const Element*> all(std::string_view list, std::string_view child) const;
  [[nodiscard]] std::string text_of(std::string_view child, std::string_view otherwise = "") const;

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t number() const;
  [[nodiscard]] double fraction() const;
  // "10M", "10 MB" and "10MiB" are all powers of 1024.
  [[nodiscard]] std::int64_t bytes() const;

  [[noreturn]] void refuse(std::string_view problem) const;
};

// The items between commas, trimmed, without empty ones.
std::vector<std::string> comma_list(std::string_view text);

}  // namespace baton::instance_import
