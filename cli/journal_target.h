#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/address.h"
#include "cli/admin_client.h"
#include "cli/command.h"
#include "config/settings.h"
#include "journal/stopped_journal.h"

namespace baton::cli {

// The journal that a command is about. It is read from its directory if the member is stopped, and through
// the admin port if the member runs.
struct JournalTarget {
  static JournalTarget of_settings(const std::filesystem::path& file);
  static JournalTarget of_directory(const std::filesystem::path& directory);
  static JournalTarget of_admin(const Address& address);
  // From --config, --data-dir or --admin. With none, the standalone broker that `baton serve` runs by
  // default.
  static JournalTarget of(const Arguments& arguments);

  // Calls `stopped` if the directory can be read and no member runs there, and else `running`. If the member
  // has never started, it calls `absent`, or throws without one.
  Json ask(const Arguments& arguments, const std::function<Json(const journal::StoppedJournal&)>& stopped,
           const std::function<Json(AdminClient&)>& running, const std::function<Json()>& absent = {}) const;

  std::string label;  // As it was typed.
  std::optional<config::Settings> settings;
  std::optional<std::filesystem::path> data_dir;
  std::optional<Address> admin;
};

// Declares --config and --data-dir.
Command& names_directory(Command& command);

// Throws unless files made by this process will belong to the owner of `data_dir`, as whom the member runs.
void check_owner(const std::filesystem::path& data_dir);

}  // namespace baton::cli
