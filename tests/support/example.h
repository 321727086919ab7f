#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/address.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// Copies a settings file from config/ into `folder`, and runs `baton serve` on it. Each loopback address in
// it is replaced by a free one. `moved` keeps those, so that several files agree.
std::unique_ptr<Process> serve_example(const std::string& name, const TempDir& folder,
                                       std::map<std::string, Address>& moved);

}  // namespace baton::test
