#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "journal/journal.h"
#include "net/event_loop.h"
#include "tests/support/stored_files.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

using Contents = std::map<std::string, std::string>;

// A Journal on a loop of its own, with calls that wait for their answers.
class OpenJournal {
 public:
  // In a directory of its own unless the options name one.
  explicit OpenJournal(JournalOptions options = {});

  void close() { journal_.reset(); }
  // Closes, and leaves the files under `folder` as kill -9 would.
  void crash(const std::filesystem::path& folder);
  void crash() { crash(data_dir()); }
  // Closes first. Returns why it failed, or nothing.
  std::string try_open();
  void reopen();

  Journal& journal() { return *journal_; }
  Log& log() { return journal_->log(); }
  const JournalState& state() { return log().state(); }
  [[nodiscard]] const std::filesystem::path& data_dir() const { return options_.data_dir; }
  [[nodiscard]] const std::string& failure() const { return failure_; }

  // Throws after kPatience, or if the journal fails first.
  void wait(const std::function<bool()>& condition);
  void wait_for_failure();
  // Starts something that ends in a callback, and returns what that is given.
  template <typename Result, typename Start>
  Result answer(Start start) {
    std::optional<Result> result;
    start([&](Result given) { result = std::move(given); });
    wait([&] { return result.has_value(); });
    return std::move(*result);
  }

  // The entry that would open a new version next.
  EntryPtr opening(std::uint64_t sequence);
  // Opens a version first if the log has none.
  LogIndex append(Changes changes);
  LogIndex insert(const std::string& key, const std::string& value);
  LogIndex remove(const std::string& key);
  void sync();
  void commit_all();
  void store(const Marks& marks);
  void cut_after(LogIndex prefix);

  Contents contents(Table table);
  LogRead read(LogIndex after, std::size_t max_bytes = kGiB);
  std::string checkpoint();
  std::string bytes_of(Checkpoint& made);
  // These return the error.
  std::string install(const std::string& checkpoint, std::size_t piece_bytes = 4096);
  std::string verify();
  std::string backup(const std::filesystem::path& target);

 private:
  TempDir folder_;
  JournalOptions options_;
  net::EventLoop loop_;
  std::string failure_;
  bool opened_ = false;
  std::unique_ptr<Journal> journal_;
};

}  // namespace baton::test
