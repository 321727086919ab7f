#include <memory>
#include <string>
#include <utility>

#include "base/log.h"
#include "journal/disk_log.h"

// The part of DiskLog that sends and receives checkpoints.
namespace baton::journal {

class DiskLog::OutgoingCheckpoint final : public Checkpoint {
 public:
  // Touched on the keeper's thread alone, once it is filled.
  struct Files {
    std::shared_ptr<HeldCheckpoint> held;
    std::optional<StreamSource> source;
  };

  OutgoingCheckpoint(DiskLog& owner, std::shared_ptr<Files> files)
      : owner_(owner),
        owner_alive_(owner.lifetime_.watch()),
        files_(std::move(files)),
        size_(files_->source->size()) {}

  ~OutgoingCheckpoint() override {
    if (!owner_alive_.expired())
      owner_.keeper_thread_.post([files = files_] {
        files->source.reset();
        files->held.reset();
      });
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }

  void read(std::size_t max_bytes, std::function<void(std::string)> done) override {
    if (owner_alive_.expired()) return;
    const auto bytes = std::make_shared<std::string>();
    owner_.attempt(
        [files = files_, bytes, max_bytes] {
          check_cancel(files->held->withdrawn);
          *bytes = files->source->read(max_bytes);
        },
        lifetime_.guard([bytes, done = std::move(done)](const std::string& error) {
          if (!error.empty()) log::error("cannot read the checkpoint: {}", error);
          done(std::move(*bytes));
        }));
  }

 private:
  DiskLog& owner_;
  std::weak_ptr<void> owner_alive_;
  std::shared_ptr<Files> files_;
  std::uint64_t size_;
  Lifetime lifetime_;
};

void DiskLog::checkpoint(std::function<void(std::unique_ptr<Checkpoint>)> done) {
  if (session_ == nullptr) return;
  const auto files = std::make_shared<OutgoingCheckpoint::Files>();
  attempt(
      [this, files] {
        files->held = keeper_.checkpoint();
        files->source.emplace(files->held->staged.path());
      },
      [this, files, done = std::move(done)](const std::string& error) {
        if (!error.empty()) log::error("cannot make a checkpoint: {}", error);
        done(error.empty() ? std::make_unique<OutgoingCheckpoint>(*this, files) : nullptr);
      });
}

void DiskLog::stage(std::uint64_t offset, std::string bytes, Done done) {
  if (!writable()) return;
  attempt([this, offset, bytes = std::move(bytes)] { keeper_.stage(offset, bytes); }, std::move(done));
}

void DiskLog::discard_staged() {
  if (!installing_) keeper_thread_.post([this] { keeper_.discard_staged(); });
}

void DiskLog::install(Done done) {
  if (!writable()) return;
  installing_ = true;
  Marks marks = state_.marks;
  marks.in_group = true;
  attempt([this, marks] { keeper_.check_staged(marks); },
          [this, done = std::move(done)](const std::string& error) {
            if (!error.empty()) {
              installing_ = false;
              return done(error);
            }
            start_session([this, replaced = state_] { keeper_.swap_in_staged(replaced); },
                          [done] { done({}); });
          });
}

}  // namespace baton::journal
