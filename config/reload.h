#pragma once

#include <string>
#include <vector>

#include "config/settings.h"

namespace baton::config {

// What a running member makes of its settings file. Keys are written as "ha.failback".
struct Reload {
  Settings settings;  // The running ones, with the changes that can apply.
  std::vector<std::string> applied;
  std::vector<std::string> needs_restart;  // Every other key that differs from the member's start.
};

// Throws a UsageError if the changes that can apply are not valid without those that must wait.
Reload reload(const Settings& running, const Settings& loaded);

// The keys that can change while a member runs.
std::vector<std::string> changeable_keys();

}  // namespace baton::config
