#include "journal/outgoing_checkpoint.h"

#include <utility>

#include "base/log.h"

namespace baton::journal {

void OutgoingCheckpoint::make(MaintenanceThread& thread,
                              std::function<void(std::unique_ptr<Checkpoint>)> done) {
  const auto files = std::make_shared<Files>();
  thread.attempt(
      [&thread, files] {
        files->checkpoint = thread.manager().checkpoint();
        files->source.emplace(files->checkpoint->staged.path());
      },
      [&thread, files, done = std::move(done)](const std::string& error) {
        if (!error.empty()) log::error("cannot make a checkpoint: {}", error);
        done(error.empty() ? std::make_unique<OutgoingCheckpoint>(thread, files) : nullptr);
      });
}

OutgoingCheckpoint::OutgoingCheckpoint(MaintenanceThread& thread, std::shared_ptr<Files> files)
    : thread_(thread),
      thread_alive_(thread.watch()),
      files_(std::move(files)),
      size_(files_->source->size()) {}

OutgoingCheckpoint::~OutgoingCheckpoint() {
  if (thread_alive_.expired()) return;
  thread_.worker().post([files = files_] {
    files->source.reset();
    files->checkpoint.reset();
  });
}

void OutgoingCheckpoint::read(std::size_t max_bytes, std::function<void(std::string)> done) {
  if (thread_alive_.expired()) return;
  const auto bytes = std::make_shared<std::string>();
  thread_.attempt(
      [files = files_, bytes, max_bytes] {
        check_cancel(files->checkpoint->withdrawn);
        *bytes = files->source->read(max_bytes);
      },
      lifetime_.guard([bytes, done = std::move(done)](const std::string& error) {
        if (!error.empty()) log::error("cannot read the checkpoint: {}", error);
        done(std::move(*bytes));
      }));
}

}  // namespace baton::journal
