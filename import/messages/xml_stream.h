#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace baton::message_import {

struct XmlElement {
  std::string_view name;
  std::vector<std::pair<std::string_view, std::string_view>> attributes;

  [[nodiscard]] std::optional<std::string> find(std::string_view attribute) const;
  // Throws core::Malformed if it is missing.
  [[nodiscard]] std::string required(std::string_view attribute) const;
};

class XmlHandler {
 public:
  virtual ~XmlHandler() = default;
  virtual void on_start(const XmlElement& element) = 0;
  virtual void on_text(std::string_view text) = 0;
  virtual void on_end() = 0;
};

// Reads the file piece by piece. Throws an Error with the file and the line if it is not well-formed, if it
// has a DOCTYPE, or if the handler throws core::Malformed. The handler's other exceptions pass unchanged.
void read_xml(const std::filesystem::path& file, XmlHandler& handler);

}  // namespace baton::message_import
