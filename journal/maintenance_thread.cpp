#include "journal/maintenance_thread.h"

#include <string>

namespace baton::journal {
namespace {

constexpr Duration kSavedCheckPeriod = 5s;

}  // namespace

MaintenanceThread::MaintenanceThread(Scheduler& loop, JournalOptions options)
    : loop_(loop), manager_(std::move(options)), calls_(loop) {}

void MaintenanceThread::attempt(Task work, Done done) {
  run<std::string>([this, work = std::move(work)] { return manager_.directory().failure_of(work); },
                   std::move(done));
}

void MaintenanceThread::drop_callbacks() {
  reclaiming_ = false;
  calls_.drop_callbacks();
}

void MaintenanceThread::reclaim() {
  if (std::exchange(reclaiming_, true)) return;
  run<bool>([this] { return manager_.reclaim(); },
            [this](bool more) {
              reclaiming_ = false;
              if (more) reclaim();
            });
}

void MaintenanceThread::limit_saved() {
  attempt([this] { manager_.limit_saved(); },
          [this](const std::string& /*error*/) {
            saved_timer_ = loop_.after(kSavedCheckPeriod, [this] { limit_saved(); });
          });
}

}  // namespace baton::journal
