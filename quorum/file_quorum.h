#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/worker.h"
#include "quorum/quorum.h"

namespace baton {

// The Quorum of a standalone broker that is one of two sites. The record is a file in the data directory,
// which only the process that has locked that directory writes. The lock lasts as long as this object.
class FileQuorum final : public WatchedQuorum {
 public:
  FileQuorum(Scheduler& loop, std::filesystem::path file) : loop_(loop), file_(std::move(file)) {}

  void read(std::function<void(QuorumRead)> done) override;
  void claim(Claim claim, std::function<void(ClaimResult)> done) override;
  void rehearse(const Record& record, Done done) override;
  void release(const std::string& lock) override;
  [[nodiscard]] bool connected() const override { return true; }
  void observe(Task on_change) override { on_change_ = std::move(on_change); }
  void advertise(std::optional<Registration> /*registration*/) override {}
  [[nodiscard]] const std::optional<QuorumView>& view() const override { return view_; }
  void change_secrets(Secrets /*secrets*/, Done /*on_verdict*/) override {}
  [[nodiscard]] Secrets secrets() const override { return {}; }

 private:
  // Runs `work` off the loop, and then `done` on it, with what `work` threw.
  void attempt(Task work, Done done);

  Scheduler& loop_;
  const std::filesystem::path file_;
  std::optional<QuorumView> view_;
  std::string lock_;
  Registration holder_;
  Task on_change_;
  Lifetime lifetime_;
  Worker worker_{"record"};
};

}  // namespace baton
