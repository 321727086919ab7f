#pragma once

#include <CLI/CLI.hpp>
#include <cstdio>
#include <functional>
#include <string>

#include "base/error.h"
#include "base/parse.h"

// What the benchmark's programs add to CLI11.
namespace baton::bench {

// Adds an option whose value is read by `parse`, so that sizes and durations are written as for `baton`.
template <typename Value, typename Parse>
void add_parsed(CLI::App& app, const std::string& name, Value& value, Parse parse, const std::string& help) {
  const auto set = [&value, parse](const CLI::results_t& given) {
    const auto parsed = parse(given.back());
    if (parsed) value = *parsed;
    return parsed.has_value();
  };
  app.add_option(name, set, help)->type_name("VALUE")->take_last();
}

// Parses the command line and runs `program`. The exit status is 2 for wrong usage and 1 for another error.
inline int run_with(CLI::App& app, int argc, char** argv, const std::function<int()>& program) {
  try {
    app.parse(argc, argv);
    return program();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace baton::bench
