#include "import/instance/instance.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/ids.h"
#include "base/parse.h"
#include "config/settings.h"
#include "config/text_file.h"
#include "import/instance/java_files.h"
#include "import/instance/parts.h"
#include "import/instance/xml_reader.h"

namespace baton::instance_import {
namespace {

std::filesystem::path find_broker_xml(const std::filesystem::path& instance) {
  for (const auto& file : {instance / "etc" / "broker.xml", instance / "broker.xml", instance})
    if (std::filesystem::is_regular_file(file)) return std::filesystem::absolute(file);
  throw UsageError("{} has no etc/broker.xml; name the folder that `artemis create` made, or the file itself",
                   instance.string());
}

// What the operator gave wins over the start script, and that over what Artemis derives from its folder.
void add_instance_properties(std::map<std::string, std::string>& properties,
                             const std::filesystem::path& etc) {
  if (std::filesystem::exists(etc / "artemis.profile"))
    properties.merge(read_system_properties(etc / "artemis.profile"));
  properties.emplace("artemis.instance", etc.parent_path().string());
  properties.emplace("artemis.instance.etc", etc.string());
  properties.emplace("artemis.URI.instance", "file:" + etc.parent_path().string() + "/");
}

Wildcards import_wildcards(const Element& core, Draft& draft) {
  Wildcards wildcards;
  const Element* syntax = core.find("wildcard-addresses");
  if (syntax == nullptr) return wildcards;
  for (const auto& [name, sign] : {std::pair{"delimiter", &wildcards.delimiter},
                                   {"any-words", &wildcards.any_words},
                                   {"single-word", &wildcards.single_word}}) {
    const Element* element = syntax->find(name);
    if (element == nullptr) continue;
    if (element->text().size() != 1) element->refuse("expected one ASCII character");
    if (element->text().front() == *sign) {
      draft.not_needed(*element, "Baton uses the same character");
    } else {
      draft.differs(*element, fmt::format("Baton always uses '{}'. The patterns in this file are translated, "
                                          "but clients that subscribe with wildcards must change theirs",
                                          *sign));
    }
    *sign = element->text().front();
  }
  return wildcards;
}

void import_general_settings(const Element& core, Draft& draft) {
  if (const Element* name = core.find("name")) {
    if (!name->missing_property.empty() || name->text().empty() || config::is_wildcard(name->text()) ||
        config::is_loopback(name->text())) {
      draft.not_needed(*name, "it would not tell members apart, so Baton's default name is used");
    } else {
      draft.carried(*name, set_field(draft.settings, "name", name->text()));
    }
  }
  toml::table& queues = table_at(draft.settings, {"queues"});
  for (const char* key : {"topic_by_default", "wildcards_match_queues", "queue_sends_reach_topics"})
    draft.add(Verdict::kCarriedOver, "", "Artemis's default", "queues." + set_field(queues, key, true));
  if (const Element* size = core.find("id-cache-size"))
    draft.carried(
        *size, "queues." + set_field(queues, "duplicate_window", std::max<std::int64_t>(size->number(), 1)));
  if (const Element* size = core.find("min-disk-free")) {
    if (size->bytes() < 0) return draft.not_needed(*size, "limits.min_free_disk keeps its default");
    draft.carried(
        *size, "limits." + set_field(table_at(draft.settings, {"limits"}), "min_free_disk", size->bytes()));
  }
}

std::string toml_text(const toml::table& table) {
  std::ostringstream text;
  text << "# Written by `baton import artemis`.\n"
       << toml::toml_formatter(
              table, toml::format_flags::allow_unicode_strings | toml::format_flags::relaxed_float_precision)
       << '\n';
  return text.str();
}

void sort_by_place(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    const std::size_t colon = finding.place.rfind(':');
    return std::pair{finding.place.substr(0, colon), parse_number(finding.place.substr(colon + 1))};
  });
}

}  // namespace

Imported import_instance(const std::filesystem::path& instance,
                         std::map<std::string, std::string> properties) {
  const std::filesystem::path file = find_broker_xml(instance);
  Draft draft{.etc = std::filesystem::canonical(file.parent_path())};
  add_instance_properties(properties, draft.etc);
  XmlReader reader(std::move(properties), draft);
  const Element root = reader.read(file);
  const Element* core = root.name == "core" ? &root : root.find("core");
  if (core == nullptr)
    root.refuse("there is no <core> in it, so this is not the broker.xml of ActiveMQ Artemis");
  const std::filesystem::path bootstrap_file = draft.etc / "bootstrap.xml";
  const Element bootstrap = std::filesystem::exists(bootstrap_file) ? reader.read(bootstrap_file) : Element{};

  draft.settings.insert("definitions_file", "definitions.toml");
  draft.definitions.insert("format", 1);
  const Wildcards wildcards = import_wildcards(*core, draft);
  import_general_settings(*core, draft);
  import_acceptors(*core, draft);
  import_ha_policy(*core, draft);
  import_addresses(root, *core, wildcards, draft);
  import_diverts(*core, wildcards, draft);
  import_address_settings(*core, wildcards, draft);
  import_security_settings(*core, wildcards, draft);
  import_users(*core, bootstrap, draft);
  report_remaining_elements(root, draft);
  report_remaining_elements(bootstrap, draft);
  report_remaining_files(draft);
  draft.report.steps.emplace_back(
      "Set data_dir at the top of baton.toml, such as \"/var/lib/baton\". Otherwise the journal is put "
      "beside these files");
  sort_by_place(draft.report.findings);
  return {toml_text(draft.settings), toml_text(draft.definitions), std::move(draft.operators),
          draft.settings.contains("ha"), std::move(draft.report)};
}

std::vector<std::filesystem::path> Imported::files_in(const std::filesystem::path& folder) {
  return {folder / "baton.toml", folder / "definitions.toml", folder / "users.toml"};
}

void Imported::save(const std::filesystem::path& folder) const {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Error("cannot create {}: {}", folder.string(), error.message());
  // A file that is replaced keeps its mode, which may be too wide for password hashes.
  for (const char* name : {"definitions.toml", "users.toml"})
    std::filesystem::permissions(
        folder / name, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write, error);
  config::replace_text_file(folder / "definitions.toml", definitions);
  config::save_users(folder / "users.toml", operators);
  if (is_group && !std::filesystem::exists(folder / "group.secret"))
    config::replace_text_file(folder / "group.secret",
                              fmt::format("{:016x}{:016x}{:016x}{:016x}\n", random_number(), random_number(),
                                          random_number(), random_number()));
  config::replace_text_file(folder / "baton.toml", settings);
}

}  // namespace baton::instance_import
