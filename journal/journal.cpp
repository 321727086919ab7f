#include "journal/journal.h"

#include <utility>
#include <vector>

#include "journal/copies.h"
#include "journal/disk_log.h"

namespace baton {

// Adds backups and checks to the log. They work on a checkpoint and on a thread of their own, so they delay
// nothing else, and they are answered even if the journal fails meanwhile.
class Journal::Impl {
 public:
  using Tool = std::function<void(const journal::Path& checkpoint, const journal::Cancel& cancel)>;

  Impl(Scheduler& loop, JournalOptions options, Events events)
      : log_(loop, std::move(options), std::move(events)), calls_(loop) {}
  ~Impl() {
    for (const auto& held : checkpoints_)
      if (const auto checkpoint = held.lock()) checkpoint->withdrawn = true;
  }

  journal::DiskLog& log() { return log_; }

  void run(Tool tool, Done done) {
    if (++tools_running_ > kMaxTools) {
      return calls_.run<std::string>(
          log_.maintenance().worker(),
          [] { return "too many backups and checks are under way; try again later"; },
          counted(std::move(done)));
    }
    const auto held = std::make_shared<std::shared_ptr<journal::LocalCheckpoint>>();
    const Task make = [&manager = log_.maintenance().manager(), held] { *held = manager.checkpoint(); };
    const Task use = [held, tool = std::move(tool)] { run_on(*std::exchange(*held, {}), tool); };
    attempt(log_.maintenance().worker(), make,
            [this, held, use, done = counted(std::move(done))](const std::string& error) {
              if (!error.empty()) return done(error);
              std::erase_if(checkpoints_, [](const auto& checkpoint) { return checkpoint.expired(); });
              checkpoints_.push_back(*held);
              attempt(tool_thread_, use, done);
            });
  }

 private:
  // Each one keeps a checkpoint's files on the disk while it waits.
  static constexpr int kMaxTools = 4;

  static void run_on(const journal::LocalCheckpoint& checkpoint, const Tool& tool) {
    try {
      tool(checkpoint.staged.path(), checkpoint.withdrawn);
    } catch (const std::exception&) {
      // The files of a withdrawn checkpoint are missing, but that is not damage.
      journal::check_cancel(checkpoint.withdrawn);
      throw;
    }
  }

  Done counted(Done done) {
    return [this, done = std::move(done)](const std::string& error) {
      --tools_running_;
      done(error);
    };
  }

  void attempt(Worker& worker, Task work, Done done) {
    calls_.run<std::string>(
        worker,
        [&directory = log_.maintenance().manager().directory(), work = std::move(work)] {
          return directory.failure_of(work);
        },
        std::move(done));
  }

  journal::DiskLog log_;
  journal::WorkerCalls calls_;
  int tools_running_ = 0;
  std::vector<std::weak_ptr<journal::LocalCheckpoint>> checkpoints_;  // Of the tools under way.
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
  const journal::Path data_dir = impl_->log().maintenance().manager().directory().root();
  const auto write = [data_dir, directory](const journal::Path& checkpoint, const journal::Cancel& cancel) {
    if (!journal::is_snapshot_path(data_dir, directory))
      return journal::write_backup(data_dir, checkpoint, directory, cancel);
    journal::verify_journal(checkpoint, cancel);
    std::filesystem::rename(checkpoint, directory);
  };
  impl_->run(write, std::move(done));
}

void Journal::verify(Done done, RowVisitor visit) {
  impl_->run(
      [visit = std::move(visit)](const auto& checkpoint, const auto& cancel) {
        journal::verify_journal(checkpoint, cancel, visit);
      },
      std::move(done));
}

}  // namespace baton
