#include "base/error.h"
#include "base/log.h"
#include "broker/server/member_process.h"
#include "cli/commands.h"

namespace baton::cli {
namespace {

Exit serve_member(const Arguments& arguments) {
  const auto file = arguments.text("--config");
  const config::Settings settings = file ? config::load_settings(*file) : config::default_settings();
  log::set_level(settings.log.level);
  if (settings.log.json) log::use_json(settings.name);
  // From here on an error belongs in the log, in the log's format.
  try {
    serve(settings);
  } catch (const UsageError& error) {
    log::error("{}", error.what());
    return Exit::kWrongUsage;
  } catch (const std::exception& error) {
    log::error("{}", error.what());
    return Exit::kFailed;
  }
  log::info("stopped");
  return Exit::kDone;
}

}  // namespace

void add_serve_command(Command& program) {
  program.add("serve", "Run a member in the foreground; SIGTERM hands over and stops it")
      .option("--config", "FILE", "Its settings (default: a standalone broker on ./baton-data)")
      .runs(serve_member);
}

}  // namespace baton::cli
