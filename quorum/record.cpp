#include "quorum/record.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace baton {
namespace {

// Raised only when an older program would misread the text. Unknown fields are ignored.
constexpr std::uint64_t kZnodeFormat = 1;
constexpr std::size_t kMaxZnodeNameSize = 128;
// Far above any real sequence or time, and low enough that adding to it cannot overflow.
constexpr std::uint64_t kMaxZnodeNumber = std::uint64_t{1} << 53;

constexpr std::array kEndpointFields{
    std::pair{"member", &Endpoints::member}, std::pair{"admin", &Endpoints::admin},
    std::pair{"amqp", &Endpoints::amqp}, std::pair{"gateway", &Endpoints::gateway}};

std::string znode_text(nlohmann::json fields) {
  fields["format"] = kZnodeFormat;
  return fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<std::uint64_t> parse_token(std::string_view text) {
  std::uint64_t token = 0;
  if (text.size() != 16 || std::from_chars(text.begin(), text.end(), token, 16).ptr != text.end())
    return std::nullopt;
  return token;
}

// The name becomes part of a znode's path, so it may have only plain characters.
std::optional<std::string> parse_znode_name(std::string_view text) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (text.empty() || text.size() > kMaxZnodeNameSize || !std::ranges::all_of(text, plain))
    return std::nullopt;
  return std::string(text);
}

// A znode's JSON. Each getter throws an Error that names the field.
class ZnodeFields {
 public:
  explicit ZnodeFields(std::string_view text) : fields_(nlohmann::json::parse(text, nullptr, false)) {
    if (!fields_.is_object()) throw Error("it is not a JSON object");
    const std::uint64_t format = number("format");
    if (format > kZnodeFormat)
      throw Error("it has format {}, and this Baton reads only format {}: upgrade Baton", format,
                  kZnodeFormat);
    if (format == 0) refuse("format");
  }

  [[nodiscard]] bool has(const char* name) const { return fields_.contains(name); }

  [[nodiscard]] std::uint64_t number(const char* name) const {
    const auto& value = field(name);
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > kMaxZnodeNumber) refuse(name);
    return value.get<std::uint64_t>();
  }

  [[nodiscard]] std::string text(const char* name) const {
    const auto& value = field(name);
    if (!value.is_string()) refuse(name);
    return value.get<std::string>();
  }

  template <typename Value>
  [[nodiscard]] Value parsed(const char* name, std::optional<Value> (*parse)(std::string_view)) const {
    auto value = parse(text(name));
    if (!value) refuse(name);
    return std::move(*value);
  }

 private:
  [[nodiscard]] const nlohmann::json& field(const char* name) const {
    if (!has(name)) throw Error("its field \"{}\" is missing", name);
    return fields_.at(name);
  }

  [[noreturn]] static void refuse(const char* name) { throw Error("its field \"{}\" is not valid", name); }

  nlohmann::json fields_;
};

}  // namespace

std::string encode(const Record& record) {
  const Activation& activation = record.activation;
  return znode_text({{"journal_id", record.journal_id.text()},
                     {"sequence", number(activation.version.sequence)},
                     // As text, since many JSON tools round numbers this large.
                     {"token", fmt::format("{:016x}", activation.version.token)},
                     {"member_id", activation.member_id.text()},
                     {"member_name", activation.member_name},
                     {"time_ms", std::max<std::int64_t>(to_millis(activation.time), 0)},
                     {"cause", name_of(activation.cause)},
                     {"lock", record.lock},
                     {"incarnation", record.incarnation}});
}

std::string encode(const Registration& registration) {
  nlohmann::json fields{{"member_id", registration.member_id.text()}, {"name", registration.name}};
  for (const auto& [name, endpoint] : kEndpointFields)
    if (const auto& address = registration.endpoints.*endpoint) fields[name] = address->text();
  return znode_text(std::move(fields));
}

Record decode_record(std::string_view text) {
  const ZnodeFields fields(text);
  Record record;
  record.journal_id = fields.parsed("journal_id", JournalId::parse);
  record.activation.version = {Sequence{fields.number("sequence")}, fields.parsed("token", parse_token)};
  record.activation.member_id = fields.parsed("member_id", MemberId::parse);
  record.activation.member_name = fields.text("member_name");
  record.activation.time = from_millis(static_cast<std::int64_t>(fields.number("time_ms")));
  record.activation.cause = cause_named(fields.text("cause"));
  if (!fields.text("lock").empty()) record.lock = fields.parsed("lock", parse_znode_name);
  record.incarnation = fields.parsed("incarnation", parse_znode_name);
  return record;
}

Registration decode_registration(std::string_view text) {
  const ZnodeFields fields(text);
  Registration registration;
  registration.member_id = fields.parsed("member_id", MemberId::parse);
  registration.name = fields.text("name");
  for (const auto& [name, endpoint] : kEndpointFields)
    if (fields.has(name)) registration.endpoints.*endpoint = fields.parsed(name, Address::parse);
  return registration;
}

}  // namespace baton
