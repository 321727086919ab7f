#include "import/instance/xml_reader.h"

#include <libxml/parser.h>
#include <libxml/uri.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/parse.h"
#include "config/text_file.h"

namespace baton::instance_import {
namespace {

constexpr std::size_t kMaxIncludes = 10'000;

std::string_view chars(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

using Document = std::unique_ptr<xmlDoc, decltype(&xmlFreeDoc)>;

// Without the options for entities and DTDs, libxml2 opens no other file.
Document parse_xml(const std::filesystem::path& file) {
  const std::string text = config::read_text_file(file);
  std::string problem;  // The first, since later errors follow from it.
  xmlSetStructuredErrorFunc(&problem, [](void* first, auto* error) {
    auto& message = *static_cast<std::string*>(first);
    if (!message.empty() || error->level != XML_ERR_FATAL) return;
    // Further lines quote the file, which may hold passwords.
    message = fmt::format("{}: {}", error->line, split(error->message, '\n').front());
  });
  // An editor that saves in another encoding leaves the declaration as it was.
  const bool is_utf8 = xmlCheckUTF8(reinterpret_cast<const xmlChar*>(text.c_str())) != 0;
  Document document(
      xmlReadMemory(text.data(), static_cast<int>(text.size()), nullptr, nullptr,
                    XML_PARSE_NONET | XML_PARSE_BIG_LINES | (is_utf8 ? XML_PARSE_IGNORE_ENC : 0)),
      &xmlFreeDoc);
  xmlSetStructuredErrorFunc(nullptr, nullptr);
  if (!document) throw UsageError("{}:{}", file.string(), problem);
  return document;
}

std::filesystem::path local_path(const Element& href) {
  std::string_view text = href.text();
  if (text.starts_with("file:")) {
    text.remove_prefix(text.starts_with("file:///") ? 7 : 5);
  } else if (text.find("://") != std::string_view::npos) {
    href.refuse("only local files are included; save that file beside this one, and name it here");
  }
  const std::unique_ptr<char, xmlFreeFunc> plain(xmlURIUnescapeString(std::string(text).c_str(), 0, nullptr),
                                                 xmlFree);
  return plain ? plain.get() : "";
}

// Lists and the elements around them would only lengthen every label.
bool is_wrapper(std::string_view name) {
  return std::ranges::count(std::initializer_list<std::string_view>{"configuration", "core", "acceptors",
                                                                    "addresses", "address-settings",
                                                                    "security-settings", "diverts", "broker"},
                            name) > 0;
}

std::string label_below(const std::string& parent, const std::string& name) {
  return parent.empty() || is_wrapper(parent) ? name : parent + "/" + name;
}

}  // namespace

Element XmlReader::read(const std::filesystem::path& file, const std::string& parent_label) {
  const Document document = parse_xml(file);
  open_files_.push_back(std::filesystem::weakly_canonical(file));
  draft_.files_read.insert(open_files_.back());
  Element root = convert(*xmlDocGetRootElement(document.get()), parent_label);
  open_files_.pop_back();
  return root;
}

Element XmlReader::convert(const xmlNode& node, const std::string& parent_label) {
  Element element{.name = std::string(chars(node.name))};
  if (node.ns != nullptr && chars(node.ns->href).ends_with("/XInclude")) element.name.insert(0, "xi:");
  element.place =
      fmt::format("{}:{}", open_files_.back().lexically_proximate(draft_.etc).string(), xmlGetLineNo(&node));
  element.label = label_below(parent_label, element.name);

  for (const xmlAttr* each = node.properties; each != nullptr; each = each->next) {
    if (each->ns != nullptr) continue;  // Such as xsi:schemaLocation.
    Element attribute{.name = fmt::format("@{}", chars(each->name)), .place = element.place};
    const std::unique_ptr<xmlChar, xmlFreeFunc> value(xmlGetNoNsProp(&node, each->name), xmlFree);
    set_content(attribute, chars(value.get()));
    if (attribute.name == "@name" || attribute.name == "@match" || attribute.name == "@type") {
      element.label += "[" + attribute.content + "]";
      attribute.seen = Element::Seen::kItself;
    }
    element.children.push_back(std::move(attribute));
  }
  for (Element& attribute : element.children) attribute.label = element.label + "/" + attribute.name;

  std::string text;
  for (const xmlNode* each = node.children; each != nullptr; each = each->next) {
    if (each->type == XML_TEXT_NODE || each->type == XML_CDATA_SECTION_NODE) text += chars(each->content);
    if (each->type == XML_ENTITY_REF_NODE)
      element.refuse(
          fmt::format("the entity &{}; is not read; write its text, or use xi:include", chars(each->name)));
    if (each->type != XML_ELEMENT_NODE) continue;
    Element child = convert(*each, element.name.starts_with("xi:") ? parent_label : element.label);
    if (child.name == "xi:include") {
      include(child, element);
    } else {
      element.children.push_back(std::move(child));
    }
  }
  set_content(element, text);
  return element;
}

void XmlReader::include(const Element& directive, Element& parent) {
  if (directive.find("@xpointer") != nullptr || directive.text_of("@parse", "xml") != "xml")
    directive.refuse("only whole XML files are included; put the included part here instead");
  if (++includes_ > kMaxIncludes) directive.refuse(fmt::format("there are over {} includes", kMaxIncludes));
  const std::filesystem::path named = local_path(directive.required("@href"));
  const Element* fallback = directive.find("xi:fallback");
  std::vector candidates{open_files_.back().parent_path() / named, draft_.etc.parent_path() / named};
  // A copy of an instance still has the absolute paths of the machine that it came from.
  if (fallback == nullptr && named.is_absolute()) candidates.push_back(draft_.etc / named.filename());
  for (const std::filesystem::path& file : candidates) {
    if (!std::filesystem::is_regular_file(file)) continue;
    if (std::ranges::count(open_files_, std::filesystem::weakly_canonical(file)) > 0)
      directive.refuse(file.string() + " includes itself");
    draft_.carried(directive, "read from " + file.lexically_proximate(draft_.etc).string());
    parent.children.push_back(read(file, parent.label));
    return;
  }
  if (fallback == nullptr) directive.refuse(fmt::format("there is no file {}", candidates.front().string()));
  draft_.carried(directive, fmt::format("there is no file {}, so its fallback is used", named.string()));
  std::ranges::copy(fallback->children, std::back_inserter(parent.children));
}

void XmlReader::set_content(Element& element, std::string_view text) {
  std::string content;
  for (std::size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const std::size_t end = text.find('}', start);
    if (end == std::string_view::npos) break;
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const std::size_t colon = inside.find(':');
    const std::string name(trimmed(inside.substr(0, colon)));
    content += text.substr(0, start);
    if (const auto given = properties_.find(name); given != properties_.end()) {
      content += given->second;
    } else if (colon == std::string_view::npos) {
      element.missing_property = name;
    } else {
      content += trimmed(inside.substr(colon + 1));
      if (reported_properties_.insert(name).second)
        draft_.add(
            Verdict::kCarriedOver, element.place, "${" + name + "}",
            fmt::format("its default is used. If Artemis runs with a value, pass --property {}=VALUE", name));
    }
    text.remove_prefix(end + 1);
  }
  element.content = trimmed(content.append(text));
}

}  // namespace baton::instance_import
