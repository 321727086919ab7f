#include "journal/open_database.h"

#include <future>
#include <memory>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "journal/body_index.h"
#include "journal/copies.h"

namespace baton::journal {

OpenDatabase::OpenDatabase(DataDirectory& directory, SpaceTracker& space, std::uint64_t log_retention,
                           Events events)
    : directory_(directory), on_failed_(std::move(events.on_failed)) {
  if (!has_journal(directory_.root())) {
    const StagedDirectory staged(directory_.stage("new"));
    JournalEditor::create(staged.path(), {.member_id = MemberId::random()});
    directory_.swap_in(staged.path(), {});
  }
  check_format(directory_.journal());
  directory_.finish_swap();
  if (directory_.damage_noted()) {
    verify_journal(directory_.journal(), Cancel{});
    directory_.forget_damage();
  }
  space.forget_unwritten();
  space.forget_borrowed();
  std::ignore = space.survey();  // Compactions start with the opening, and need to know the reserve's size.
  const OnFailure on_failure = [this](const std::exception& failure) { fail(failure); };
  database_.emplace(directory_.journal(), Database::Mode::kWrite, on_failure, &space);
  reclaimer_.emplace(*database_, space);
  // The queues read the whole state table when the member goes live. Reading it now finds any damage before
  // the member advances and so makes its peer stale.
  database_->scan(Family::kState, {}, kStateKeysEnd,
                  [](std::string_view /*key*/, std::string_view /*value*/) { return true; });
  check_body_files(*database_);
  writer_.emplace(*database_, space, log_retention,
                  Writer::Events{std::move(events.on_synced), std::move(events.on_trimmable), on_failure});
}

OpenDatabase::~OpenDatabase() {
  writer_->finish();
  const auto drained = std::make_shared<std::promise<void>>();
  reader_.post([drained] { drained->set_value(); });
  drained->get_future().wait();
  if (failed_) return;
  try {
    database_->close();
  } catch (const std::exception& failure) {
    log::warning("the journal did not close cleanly, and will recover when it opens: {}", failure.what());
  }
}

void OpenDatabase::fail(const std::exception& failure) {
  if (failed_.exchange(true)) return;
  on_failed_(directory_.explain(failure));
  if (dynamic_cast<const Damaged*>(&failure) != nullptr) directory_.note_damage(failure.what());
}

}  // namespace baton::journal
