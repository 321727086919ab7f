#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/parse.h"

// The command lines of the benchmark's programs: only "--name value".
namespace baton::bench {

struct Flag {
  std::string name;
  std::string help;
  std::function<bool(const std::string&)> set;
};

template <typename Value, typename Parse>
Flag flag(std::string name, Value& value, Parse parse, std::string help) {
  return {std::move(name), std::move(help), [&value, parse](const std::string& text) {
            const auto parsed = parse(text);
            if (parsed) value = *parsed;
            return parsed.has_value();
          }};
}

inline std::optional<std::string> any_text(const std::string& text) { return text; }

// Sets the flags and runs `program`. The exit status is as for `baton`.
inline int run_with(const std::vector<Flag>& flags, int argc, char** argv,
                    const std::function<int()>& program) {
  try {
    for (int i = 1; i < argc; i += 2) {
      const std::string_view name = argv[i];
      if (name == "--help") {
        for (const auto& known : flags) fmt::print("{:16}{}\n", known.name, known.help);
        return 0;
      }
      const auto found =
          std::find_if(flags.begin(), flags.end(), [&](const Flag& known) { return known.name == name; });
      if (found == flags.end()) throw UsageError("{} is not an option; see --help", name);
      if (i + 1 == argc || !found->set(argv[i + 1]))
        throw UsageError("{} needs a valid value. {}", name, found->help);
    }
    return program();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace baton::bench
