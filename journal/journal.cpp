#include "journal/journal.h"

#include <utility>

#include "journal/copies.h"
#include "journal/disk_log.h"

namespace baton {

// Adds the operator's tools to the log. They work on a checkpoint, on a thread of their own, so they hold up
// nothing, and they are answered even if the journal fails meanwhile.
class Journal::Impl {
 public:
  using Tool = std::function<void(const journal::Path& checkpoint, const journal::Cancel& cancel)>;

  Impl(Scheduler& loop, JournalOptions options, Events events)
      : log_(loop, std::move(options), std::move(events)), errands_(loop) {}
  ~Impl() { cancel_ = true; }

  journal::DiskLog& log() { return log_; }

  void run(Tool tool, Done done) {
    if (++tools_running_ > kMaxTools) {
      return errands_.run<std::string>(
          log_.keeper_thread(), [] { return "too many backups and checks are under way; try again later"; },
          counted(std::move(done)));
    }
    const auto staged = std::make_shared<std::shared_ptr<journal::StagedDirectory>>();
    const Task make = [&keeper = log_.keeper(), staged] { *staged = keeper.checkpoint(); };
    const Task use = [this, staged, tool = std::move(tool)] {
      tool(std::exchange(*staged, {})->path(), cancel_);
    };
    attempt(log_.keeper_thread(), make,
            [this, use, done = counted(std::move(done))](const std::string& error) {
              error.empty() ? attempt(tool_thread_, use, done) : done(error);
            });
  }

 private:
  // Each holds on to a checkpoint's files while it waits.
  static constexpr int kMaxTools = 4;

  Done counted(Done done) {
    return [this, done = std::move(done)](const std::string& error) {
      --tools_running_;
      done(error);
    };
  }

  void attempt(Worker& worker, Task work, Done done) {
    errands_.run<std::string>(
        worker,
        [&directory = log_.keeper().directory(), work = std::move(work)] {
          return directory.failure_of(work);
        },
        std::move(done));
  }

  journal::DiskLog log_;
  journal::Errands errands_;
  int tools_running_ = 0;
  journal::Cancel cancel_ = false;
  Worker tool_thread_{"journal-tools"};
};

Journal::Journal(Scheduler& loop, JournalOptions options, Events events)
    : impl_(std::make_unique<Impl>(loop, std::move(options), std::move(events))) {
  reopen();
}

Journal::~Journal() = default;

void Journal::reopen() { impl_->log().open(); }
Log& Journal::log() { return impl_->log(); }
const Histogram& Journal::sync_latency() const { return impl_->log().sync_latency(); }

void Journal::backup(const std::filesystem::path& directory, Done done) {
  impl_->run([data_dir = impl_->log().keeper().directory().root(), directory](
                 const auto& checkpoint,
                 const auto& cancel) { journal::write_backup(data_dir, checkpoint, directory, cancel); },
             std::move(done));
}

void Journal::verify(Done done) { impl_->run(journal::verify_journal, std::move(done)); }

}  // namespace baton
