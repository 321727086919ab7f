#include "import/instance/draft.h"

#include <utility>

namespace baton::instance_import {

void Draft::carried(const Element& element, std::string note) {
  element.seen = Element::Seen::kItself;
  add(Verdict::kCarriedOver, element.place, element.label, std::move(note));
}

void Draft::not_needed(const Element& element, std::string note) {
  element.seen = Element::Seen::kWithChildren;
  add(Verdict::kNotNeeded, element.place, element.label, std::move(note));
}

void Draft::unsupported(const Element& element, std::string note) {
  element.seen = Element::Seen::kWithChildren;
  differs(element, std::move(note));
}

void Draft::differs(const Element& element, std::string note) {
  add(Verdict::kUnsupported, element.place, element.label, std::move(note));
}

void Draft::add(Verdict verdict, std::string place, std::string subject, std::string note) {
  report.findings.push_back({verdict, std::move(place), std::move(subject), std::move(note)});
}

toml::table& table_at(toml::table& root, std::initializer_list<std::string_view> path) {
  toml::table* table = &root;
  for (const std::string_view key : path) table = table->emplace<toml::table>(key).first->second.as_table();
  return *table;
}

}  // namespace baton::instance_import
