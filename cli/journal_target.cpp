#include "cli/journal_target.h"

#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

namespace baton::cli {

JournalTarget JournalTarget::of_settings(const std::filesystem::path& file) {
  const config::Settings loaded = config::load_settings(file);
  return {.label = file, .settings = loaded, .data_dir = loaded.data_dir};
}

JournalTarget JournalTarget::of_directory(const std::filesystem::path& directory) {
  return {.label = directory, .data_dir = directory};
}

JournalTarget JournalTarget::of_admin(const Address& address) {
  return {.label = address.text(), .admin = address};
}

JournalTarget JournalTarget::of(const Arguments& arguments) {
  if (arguments.has("--data-dir")) {
    if (arguments.has("--config") || arguments.has("--admin")) {
      throw UsageError("--data-dir goes with neither --config nor --admin");
    }
    return of_directory(arguments.required("--data-dir"));
  }
  const auto file = arguments.text("--config");
  if (const auto address = arguments.address("--admin")) {
    JournalTarget target = of_admin(*address);
    if (file) target.settings = config::load_settings(*file);  // For their TLS settings.
    return target;
  }
  if (file) return of_settings(*file);
  const config::Settings defaults = config::default_settings();
  return {.label = defaults.data_dir, .settings = defaults, .data_dir = defaults.data_dir};
}

Json JournalTarget::ask(const Arguments& arguments,
                        const std::function<Json(const journal::StoppedJournal&)>& stopped,
                        const std::function<Json(AdminClient&)>& running,
                        const std::function<Json()>& absent) const {
  if (!data_dir) {
    AdminClient client = settings ? AdminClient(arguments) : AdminClient(arguments, *admin);
    return running(client);
  }

  std::optional<journal::StoppedJournal> directory;
  std::string obstacle;
  bool never_started = false;
  try {
    never_started = !journal::has_journal(*data_dir);
    directory.emplace(*data_dir, journal::DataDirectory::Access::kRead);
  } catch (const Error& error) {
    obstacle = error.what();
  }
  if (directory) {
    try {
      return stopped(*directory);
    } catch (const journal::Damaged& finding) {
      throw Error("{}", directory->explain(finding));
    }
  }

  // The member runs, here or on another machine, or this user may not read its directory.
  if (!settings)
    throw Error("{}{}", obstacle, never_started ? "" : ". Ask its member, with --config or --admin");
  std::string silence = "its settings open no admin port";
  try {
    if (settings->listen.admin) {
      AdminClient client(arguments, *settings);
      return running(client);
    }
  } catch (const Unreachable& error) {
    silence = error.what();
  }
  // No member was named. The user would mistake an answer about the default directory for one about their
  // member.
  if (never_started && settings->file.empty())
    throw Error("{}, and {}. Name the member with --config", obstacle, silence);
  if (never_started && absent) return absent();
  throw Error("{}, and {}", obstacle, silence);
}

Command& names_directory(Command& command) {
  return command.option("--config", "FILE", "The member's settings")
      .option("--data-dir", "DIR", "A data directory, such as a backup, instead of a member's settings");
}

void check_owner(const std::filesystem::path& data_dir) {
  struct stat status{};
  if (::stat(data_dir.c_str(), &status) != 0 || status.st_uid == ::geteuid() || status.st_uid == 0) return;
  throw Error(
      "{} belongs to user {}, who could not use the files that this would make. Run it with `sudo -u '#{}'`",
      data_dir.string(), status.st_uid, status.st_uid);
}

}  // namespace baton::cli
