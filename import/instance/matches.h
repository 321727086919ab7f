#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/instance/draft.h"
#include "import/instance/wildcards.h"

namespace baton::instance_import {

// The address settings or security settings that hold for one of Baton's patterns.
struct Matched {
  std::vector<const Element*> own;  // Those that it was made from.
  std::vector<const Element*> all;  // With the wider ones, the most specific first.
};

// Gives each setting's `match` a pattern. One that Baton cannot express is replaced by the declared addresses
// that it matches.
std::map<std::string, Matched> resolve_matches(const std::vector<const Element*>& settings,
                                               const Wildcards& wildcards, Draft& draft);

// Reports the patterns in the definitions' table `section` that disagree about some address, if Baton would
// not prefer the same one as Artemis.
void report_other_order(const std::map<std::string, Matched>& patterns, std::string_view section,
                        const Wildcards& wildcards, Draft& draft);

}  // namespace baton::instance_import
