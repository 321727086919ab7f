#include "import/messages/xml_stream.h"

#include <libxml/parser.h>

#include <algorithm>
#include <cerrno>
#include <exception>
#include <fstream>
#include <memory>
#include <system_error>

#include "base/bytes.h"
#include "base/parse.h"
#include "broker/core/packet.h"

namespace baton::message_import {
namespace {

// Artemis writes a property's control characters into the attribute as they are. A parser would turn line
// breaks and tabs into spaces, and refuse the others. So they pass the parser as the characters U+10FF00 and
// up, which are for private use. In UTF-8 those are this prefix and one more byte.
constexpr std::string_view kHiddenControl = "\xf4\x8f\xbc";

// In an export, every quotation mark begins or ends an attribute's value.
class ControlHider {
 public:
  std::string_view hide(std::string_view piece) {
    out_.clear();
    while (!piece.empty()) {
      const std::size_t quote = piece.find('"');
      const std::string_view run = piece.substr(0, quote == std::string_view::npos ? quote : quote + 1);
      if (quoted_) {
        append_hidden(run);
      } else {
        out_ += run;
      }
      if (quote != std::string_view::npos) quoted_ = !quoted_;
      piece.remove_prefix(run.size());
    }
    return out_;
  }

 private:
  void append_hidden(std::string_view run) {
    for (const char byte : run) {
      const bool control = static_cast<unsigned char>(byte) < ' ';
      if (control) out_ += kHiddenControl;
      out_ += control ? static_cast<char>(byte | '\x80') : byte;
    }
  }

  bool quoted_ = false;
  std::string out_;
};

std::string with_controls(std::string_view value) {
  std::string text;
  for (std::size_t at = 0; (at = value.find(kHiddenControl)) != std::string_view::npos;) {
    const std::string_view character = value.substr(at, kHiddenControl.size() + 1);
    const char control = static_cast<char>(character.back() & '\x7f');
    text.append(value.substr(0, at)).append(control < ' ' ? std::string_view(&control, 1) : character);
    value.remove_prefix(at + character.size());
  }
  return text.append(value);
}

const char* chars(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

class XmlParser {
 public:
  XmlParser(std::string file, XmlHandler& handler) : file_(std::move(file)), handler_(handler) {
    xmlSAXHandler events{};
    events.initialized = XML_SAX2_MAGIC;
    events.startElementNs = on_start;
    events.endElementNs = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
      guarded(self, [](XmlParser& parser) {
        --parser.depth_;
        parser.handler_.on_end();
      });
    };
    events.characters = events.cdataBlock = [](void* self, const xmlChar* text, int size) {
      guarded(self, [&](XmlParser& parser) { parser.handler_.on_text({chars(text), chars(text) + size}); });
    };
    // Without a DOCTYPE there are no entities to resolve but XML's own five.
    events.internalSubset = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
      guarded(self, [](XmlParser&) { throw core::Malformed("it has a DOCTYPE, which no export has"); });
    };
    events.serror = [](void* self, auto error) {
      if (error->level >= XML_ERR_ERROR) guarded(self, [&](XmlParser& parser) { parser.refuse(*error); });
    };
    context_.reset(xmlCreatePushParserCtxt(&events, this, nullptr, 0, nullptr));
    if (!context_) throw std::bad_alloc();
    xmlCtxtUseOptions(context_.get(), XML_PARSE_NOENT | XML_PARSE_NONET | XML_PARSE_HUGE);
  }

  // An empty piece ends the file.
  void parse(std::string_view piece) {
    ended_ = piece.empty();
    const int status =
        xmlParseChunk(context_.get(), piece.data(), static_cast<int>(piece.size()), ended_ ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (status != 0) throw Error("{} is not well-formed XML", file_);
  }

 private:
  // An exception must not pass through libxml2.
  template <typename Work>
  static void guarded(void* self, const Work& work) {
    auto& parser = *static_cast<XmlParser*>(self);
    if (parser.failure_) return;
    try {
      work(parser);
    } catch (const core::Malformed& error) {
      parser.failure_ = std::make_exception_ptr(
          Error("{}, line {}: {}", parser.file_, parser.context_->input->line, error.what()));
    } catch (...) {
      parser.failure_ = std::current_exception();
    }
  }

  static void on_start(void* self, const xmlChar* name, const xmlChar* /*prefix*/, const xmlChar* /*uri*/,
                       int /*namespace_count*/, const xmlChar** /*namespaces*/, int count, int /*defaulted*/,
                       const xmlChar** fields) {
    enum { kName, kPrefix, kUri, kValue, kValueEnd, kFields };
    guarded(self, [&](XmlParser& parser) {
      XmlElement& element = parser.element_;
      element.name = chars(name);
      element.attributes.clear();
      for (int i = 0; i < count; ++i, fields += kFields)
        element.attributes.emplace_back(chars(fields[kName]),
                                        std::string_view(chars(fields[kValue]), chars(fields[kValueEnd])));
      ++parser.depth_;
      parser.handler_.on_start(element);
    });
  }

  [[noreturn]] void refuse(const xmlError& error) const {
    if (ended_ && depth_ > 0) throw core::Malformed("the file is cut off: export it again");
    throw core::Malformed("it is not well-formed XML ({}){}",
                          trimmed(error.message == nullptr ? "" : error.message),
                          depth_ > 0 ? "" : ". Write the export with `artemis data exp --output FILE`");
  }

  const std::string file_;
  XmlHandler& handler_;
  std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> context_{nullptr, xmlFreeParserCtxt};
  XmlElement element_;
  int depth_ = 0;
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace

std::optional<std::string> XmlElement::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &decltype(attributes)::value_type::first);
  return found == attributes.end() ? std::nullopt : std::optional(with_controls(found->second));
}

std::string XmlElement::required(std::string_view attribute) const {
  if (auto value = find(attribute)) return std::move(*value);
  throw core::Malformed("<{}> lacks the attribute \"{}\"", name, attribute);
}

void read_xml(const std::filesystem::path& file, XmlHandler& handler) {
  std::ifstream in(file, std::ios::binary);
  XmlParser parser(file.string(), handler);
  ControlHider hider;
  bool utf16 = false;  // As PowerShell's redirection writes it. There, half the bytes look like controls.
  std::string buffer(kMiB, '\0');
  for (bool first = true;; first = false) {
    in.read(buffer.data(), std::ssize(buffer));
    if (!in.is_open() || in.bad())
      throw Error("cannot read {}: {}", file.string(), std::generic_category().message(errno));
    const std::string_view piece(buffer.data(), in.gcount());
    if (first && piece.empty()) throw Error("{} is empty", file.string());
    if (first) utf16 = piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff");
    parser.parse(utf16 ? piece : hider.hide(piece));
    if (piece.empty()) return;
  }
}

}  // namespace baton::message_import
