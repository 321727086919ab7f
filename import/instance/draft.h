#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <filesystem>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/users.h"
#include "import/instance/element.h"
#include "import/instance/report.h"

namespace baton::instance_import {

// What the parts of an import have produced so far.
struct Draft {
  std::filesystem::path etc;
  toml::table settings;
  toml::table definitions;
  config::Users operators;
  Report report;

  // Each declared address, and its queues by their names in the definitions.
  std::map<std::string, std::vector<std::string>> addresses;
  std::set<std::string> queue_names;  // Unique over all addresses, on both brokers.
  // The further roles that the holders of a role have.
  std::map<std::string, std::set<std::string>> mapped_roles;
  std::set<std::string> operator_roles;
  std::set<std::string> unrestricted_roles;  // Those with every right on every address.
  std::set<std::filesystem::path> files_read;

  // The children of a carried element still need a verdict. The other two verdicts cover them.
  void carried(const Element& element, std::string note);
  void not_needed(const Element& element, std::string note);
  void unsupported(const Element& element, std::string note);
  // Reports a part of an element that is otherwise carried over.
  void differs(const Element& element, std::string note);
  void add(Verdict verdict, std::string place, std::string subject, std::string note);
};

// The table at this path, which is made if need be.
toml::table& table_at(toml::table& root, std::initializer_list<std::string_view> path);

template <typename Texts>
toml::array array_of(const Texts& texts) {
  toml::array array;
  for (const auto& text : texts) array.push_back(text);
  return array;
}

// Sets a field, and returns "key = value" for the report.
template <typename Value>
std::string set_field(toml::table& table, std::string_view key, const Value& value) {
  table.insert_or_assign(key, value);
  return fmt::format("{} = {}", key, value);
}

}  // namespace baton::instance_import
