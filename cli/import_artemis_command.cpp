#include <array>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "import/instance/instance.h"

namespace baton::cli {
namespace {

struct VerdictSection {
  instance_import::Verdict verdict;
  const char* key;
  const char* heading;
};

// What needs attention comes last, where it stays on the screen.
constexpr std::array kVerdictSections{
    VerdictSection{instance_import::Verdict::kCarriedOver, "carried_over", "Carried over"},
    VerdictSection{instance_import::Verdict::kNotNeeded, "not_needed", "Not needed"},
    VerdictSection{instance_import::Verdict::kUnsupported, "unsupported", "Unsupported"}};

std::map<std::string, std::string> artemis_properties(const Arguments& arguments) {
  std::map<std::string, std::string> properties;
  for (std::string property : arguments.texts("--property")) {
    if (property.starts_with("-D")) property.erase(0, 2);
    const std::size_t equals = property.find('=');
    if (equals == 0 || equals == std::string::npos) throw UsageError("--property takes NAME=VALUE");
    properties[property.substr(0, equals)] = property.substr(equals + 1);
  }
  return properties;
}

void print_import_report(const Json& answer) {
  for (const VerdictSection& section : kVerdictSections) {
    print_line(fmt::format("{} ({})", section.heading, answer.at(section.key).size()));
    for (const Json& finding : answer.at(section.key)) {
      const std::string place = finding.at("place");
      print_line(fmt::format("  {}{}{}: {}", place, place.empty() ? "" : "  ", shown(finding.at("element")),
                             shown(finding.at("note"))));
    }
    print_line();
  }
  print_line(fmt::format("Wrote {}. Before the first start:", shown(answer.at("files"))));
  for (const Json& step : answer.at("steps")) print_line("  - " + shown(step));
}

Exit import_artemis_instance(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.filled_text("--out").value();
  const auto imported =
      instance_import::import_instance(arguments.required("INSTANCE"), artemis_properties(arguments));
  Json answer = {{"files", Json::array()}, {"steps", imported.report.steps}};
  Json existing = Json::array();
  for (const std::filesystem::path& file : instance_import::Imported::files_in(folder)) {
    answer["files"].push_back(file.string());
    if (std::filesystem::exists(file)) existing.push_back(file.string());
  }
  if (!existing.empty()) confirm(arguments, fmt::format("Replace {}?", shown(existing)));
  if (imported.is_group && !std::filesystem::exists(folder / "group.secret"))
    answer["files"].push_back((folder / "group.secret").string());
  imported.save(folder);

  answer["steps"].push_back("Run baton config check " + shown(answer["files"].front()));
  for (const VerdictSection& section : kVerdictSections) {
    answer[section.key] = Json::array();
    for (const instance_import::Finding& finding : imported.report.findings)
      if (finding.verdict == section.verdict)
        answer[section.key].push_back(
            {{"place", finding.place}, {"element", finding.subject}, {"note", finding.note}});
  }
  report(arguments, answer, [&] { print_import_report(answer); });
  return Exit::kDone;
}

}  // namespace

void add_import_artemis_command(Command& family) {
  family.add("artemis", "Write settings and definitions from an Artemis instance's configuration")
      .argument("INSTANCE", "The instance's folder, its etc folder, or a broker.xml")
      .option("--out", "DIR", "Where to write baton.toml, definitions.toml and users.toml", Occurs::kRequired)
      .option("--property", "NAME=VALUE", "A value for ${NAME}, which Artemis got from -D or its environment",
              Occurs::kAnyNumber)
      .asks_first()
      .reports()
      .runs(import_artemis_instance);
}

}  // namespace baton::cli
