#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "config/users.h"
#include "import/instance/report.h"

namespace baton::instance_import {

// An Artemis instance's configuration in Baton's terms.
struct Imported {
  std::string settings;
  std::string definitions;
  config::Users operators;
  bool is_group = false;
  Report report;

  // The files that save() replaces or creates.
  static std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);
  // A group also gets a group.secret, unless the folder has one that other members may already share.
  void save(const std::filesystem::path& folder) const;
};

// `instance` is an instance's folder, its etc folder, or a broker.xml. It writes nothing. A malformed file is
// a UsageError with its line.
Imported import_instance(const std::filesystem::path& instance,
                         std::map<std::string, std::string> properties);

}  // namespace baton::instance_import
