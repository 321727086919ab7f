#include "broker/server/first_definitions.h"

#include "base/log.h"
#include "config/text_file.h"

namespace baton {
namespace {

constexpr std::string_view kAppliedKey = "definitions/applied";  // In Table::kState.

}  // namespace

definitions::Definitions load_definitions(const std::filesystem::path& file) {
  return definitions::read_definitions(config::read_text_file(file), file.string());
}

void apply_first_definitions(const std::filesystem::path& file, Tables& tables, queues::Queues& queues,
                             definitions::Applier& applier, Lifetime& lifetime, const Task& done) {
  if (file.empty()) return done();
  if (queues.feature_level() < FeatureLevel::k2) {
    log::warning("{} is not applied yet: that needs `baton upgrade finish`", file.string());
    return done();
  }
  // Only one attempt is made. A later one could undo what operators have changed since.
  const auto note_attempt = lifetime.guard([file, &queues, done](const definitions::Applier::Result& result) {
    if (result.status != definitions::Applier::Result::Status::kApplied)
      log::error("Cannot apply {}: {}. Use `baton definitions apply`", file.string(),
                 result.error.empty() ? "it would delete messages" : result.error);
    Changes changes;
    changes.put(kAppliedKey, file.filename().string());
    queues.backlogs().write(changes, {});
    done();
  });
  tables.get(Table::kState, {std::string(kAppliedKey)},
             lifetime.guard([file, &applier, note_attempt, done](const Tables::Values& rows) {
               if (rows.front()) return done();
               applier.apply([file] { return load_definitions(file); }, {}, note_attempt);
             }));
}

}  // namespace baton
