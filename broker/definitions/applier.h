#pragma once

#include <functional>
#include <memory>
#include <string>

#include "broker/definitions/plan.h"
#include "broker/definitions/stored_accounts.h"
#include "broker/gateway/gateways.h"

namespace baton::definitions {

// Exports and applies definitions on the live member. Reading and comparing run off the loop. All changes but
// those to gateways go into one journal entry.
class Applier {
 public:
  // Runs `work` on another thread, and then `done` on the loop.
  using OffLoop = std::function<void(Task work, Task done)>;

  struct Options {
    bool dry_run = false;
    bool prune = false;
    bool delete_messages = false;  // Without it, a plan that would is not carried out.
  };
  struct Result {
    enum class Status { kApplied, kPlanned, kNeedsConsent, kInvalid, kFailed };

    Status status = Status::kPlanned;
    std::string error;
    std::shared_ptr<const Plan> plan;  // Null with kInvalid.
  };

  Applier(queues::Queues& queues, gateway::Gateways& gateways, StoredAccounts& accounts, OffLoop off_loop)
      : queues_(queues), gateways_(gateways), accounts_(accounts), off_loop_(std::move(off_loop)) {}

  void write_out(std::function<void(const std::string& text)> done);
  // `read` runs off the loop, and may throw an Error. Throws one itself while another file is being applied.
  void apply(std::function<Definitions()> read, Options options, std::function<void(const Result&)> done);

 private:
  struct Run;

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const;
  bool step(Run& run);
  void make(const Change& change, const Run& run);
  void make_queue(const Change& change, const Run& run);
  void finish(const std::shared_ptr<Run>& run);

  queues::Queues& queues_;
  gateway::Gateways& gateways_;
  StoredAccounts& accounts_;
  OffLoop off_loop_;
  bool busy_ = false;
};

}  // namespace baton::definitions
