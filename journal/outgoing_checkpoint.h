#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "journal/checkpoint_stream.h"
#include "journal/maintenance_thread.h"

namespace baton::journal {

// A checkpoint of the open journal that is being sent to a follower. Its files are made, read and removed on
// the maintenance thread.
class OutgoingCheckpoint final : public Checkpoint {
 public:
  struct Files {
    std::shared_ptr<LocalCheckpoint> checkpoint;
    std::optional<StreamSource> source;
  };

  // `done` gets null if no checkpoint could be made.
  static void make(MaintenanceThread& thread, std::function<void(std::unique_ptr<Checkpoint>)> done);

  OutgoingCheckpoint(MaintenanceThread& thread, std::shared_ptr<Files> files);
  ~OutgoingCheckpoint() override;

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::size_t max_bytes, std::function<void(std::string)> done) override;

 private:
  MaintenanceThread& thread_;
  std::weak_ptr<void> thread_alive_;  // The checkpoint may outlive its journal.
  std::shared_ptr<Files> files_;
  std::uint64_t size_;
  Lifetime lifetime_;
};

}  // namespace baton::journal
