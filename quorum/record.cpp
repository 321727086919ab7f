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
    std::pair{"amqp", &Endpoints::amqp}, std::pair{"gateway", &Endpoints::gateway},
    std::pair{"core", &Endpoints::core}};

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

std::optional<SiteRole> parse_site_role(std::string_view text) {
  for (const SiteRole role : {SiteRole::kServing, SiteRole::kStandby, SiteRole::kDeposed})
    if (text == name_of(role)) return role;
  return std::nullopt;
}

nlohmann::json version_fields(const Version& version) {
  // The token is text, since many JSON tools round numbers this large.
  return {{"sequence", number(version.sequence)}, {"token", fmt::format("{:016x}", version.token)}};
}

nlohmann::json epoch_fields(const Epoch& epoch) { return {{"number", epoch.number}, {"site", epoch.site}}; }

// A znode's JSON, or an object in it. Each getter throws an Error that names the field.
class ZnodeFields {
 public:
  static ZnodeFields parse(std::string_view text) {
    ZnodeFields all(nlohmann::json::parse(text, nullptr, false));
    if (!all.fields_.is_object()) throw Error("it is not a JSON object");
    const std::uint64_t format = all.number("format");
    if (format > kZnodeFormat)
      throw Error("it has format {}, and this Baton reads only format {}: upgrade Baton", format,
                  kZnodeFormat);
    if (format == 0) refuse("format");
    return all;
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
  [[nodiscard]] Value parsed(const char* name, std::optional<Value> (*parser)(std::string_view)) const {
    auto value = parser(text(name));
    if (!value) refuse(name);
    return std::move(*value);
  }

  [[nodiscard]] ZnodeFields object(const char* name) const {
    if (!field(name).is_object()) refuse(name);
    return ZnodeFields(field(name));
  }

  [[nodiscard]] std::vector<MemberId> member_ids(const char* name) const {
    if (!field(name).is_array()) refuse(name);
    std::vector<MemberId> ids;
    for (const auto& item : field(name)) {
      const auto id = item.is_string() ? MemberId::parse(item.get<std::string>()) : std::nullopt;
      if (!id) refuse(name);
      ids.push_back(*id);
    }
    return ids;
  }

  [[nodiscard]] Version version() const {
    return {Sequence{number("sequence")}, parsed("token", parse_token)};
  }

  [[nodiscard]] Epoch epoch(const char* name) const {
    if (!has(name)) return {};
    const ZnodeFields fields = object(name);
    return {fields.number("number"), fields.text("site")};
  }

 private:
  explicit ZnodeFields(nlohmann::json fields) : fields_(std::move(fields)) {}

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
  nlohmann::json fields = version_fields(activation.version);
  fields.update({{"journal_id", record.journal_id.text()},
                 {"member_id", activation.member_id.text()},
                 {"member_name", activation.member_name},
                 {"time_ms", std::max<std::int64_t>(to_millis(activation.time), 0)},
                 {"cause", name_of(activation.cause)},
                 {"lock", record.lock},
                 {"incarnation", record.incarnation}});
  // The first release ignores the rest. It then finds itself stale, which is safe.
  if (!record.carried.members.empty()) {
    auto& carried = fields["carried"] = version_fields(record.carried.version);
    for (const MemberId& member : record.carried.members) carried["members"].push_back(member.text());
  }
  if (activation.epoch != Epoch{}) fields["epoch"] = epoch_fields(activation.epoch);
  if (record.met_epoch != Epoch{}) fields["met_epoch"] = epoch_fields(record.met_epoch);
  if (!record.site.empty()) fields.update({{"site", record.site}, {"site_role", name_of(record.role)}});
  if (const auto& demotion = record.demotion) {
    (fields["demotion"] = version_fields(demotion->last.version))
        .update({{"index", number(demotion->last.index)},
                 {"to", demotion->to},
                 {"epoch", epoch_fields(demotion->epoch)}});
  }
  return znode_text(std::move(fields));
}

std::string encode(const Registration& registration) {
  nlohmann::json fields{{"member_id", registration.member_id.text()}, {"name", registration.name}};
  for (const auto& [name, endpoint] : kEndpointFields)
    if (const auto& address = registration.endpoints.*endpoint) fields[name] = address->text();
  return znode_text(std::move(fields));
}

Record decode_record(std::string_view text) {
  const auto fields = ZnodeFields::parse(text);
  Record record;
  record.journal_id = fields.parsed("journal_id", JournalId::parse);
  record.activation.version = fields.version();
  record.activation.member_id = fields.parsed("member_id", MemberId::parse);
  record.activation.member_name = fields.text("member_name");
  record.activation.time = from_millis(static_cast<std::int64_t>(fields.number("time_ms")));
  record.activation.cause = cause_named(fields.text("cause"));
  if (!fields.text("lock").empty()) record.lock = fields.parsed("lock", parse_znode_name);
  record.incarnation = fields.parsed("incarnation", parse_znode_name);
  record.activation.epoch = fields.epoch("epoch");
  record.met_epoch = fields.epoch("met_epoch");
  if (fields.has("carried")) {
    const ZnodeFields carried = fields.object("carried");
    record.carried = {carried.version(), carried.member_ids("members")};
  }
  if (fields.has("site")) {
    record.site = fields.text("site");
    record.role = fields.parsed("site_role", parse_site_role);
  }
  if (fields.has("demotion")) {
    const ZnodeFields demotion = fields.object("demotion");
    record.demotion = {demotion.text("to"),
                       demotion.epoch("epoch"),
                       {LogIndex{demotion.number("index")}, demotion.version()}};
  }
  return record;
}

Registration decode_registration(std::string_view text) {
  const auto fields = ZnodeFields::parse(text);
  Registration registration;
  registration.member_id = fields.parsed("member_id", MemberId::parse);
  registration.name = fields.text("name");
  for (const auto& [name, endpoint] : kEndpointFields)
    if (fields.has(name)) registration.endpoints.*endpoint = fields.parsed(name, Address::parse);
  return registration;
}

}  // namespace baton
