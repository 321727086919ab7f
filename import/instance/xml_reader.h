#pragma once

#include <libxml/tree.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/instance/draft.h"

namespace baton::instance_import {

// Reads XML files into Elements, with local includes and ${property:default} resolved. It follows includes
// itself, because libxml2 would neither put properties into an `href` nor keep each element's file.
class XmlReader {
 public:
  XmlReader(std::map<std::string, std::string> properties, Draft& draft)
      : properties_(std::move(properties)), draft_(draft) {}

  // Throws a UsageError with the file and the line if the file is malformed.
  Element read(const std::filesystem::path& file, const std::string& parent_label = "");

 private:
  Element convert(const xmlNode& node, const std::string& parent_label);
  void include(const Element& directive, Element& parent);
  void set_content(Element& element, std::string_view text);

  std::map<std::string, std::string> properties_;
  Draft& draft_;
  std::vector<std::filesystem::path> open_files_;
  std::set<std::string> reported_properties_;
  std::size_t includes_ = 0;
};

}  // namespace baton::instance_import
