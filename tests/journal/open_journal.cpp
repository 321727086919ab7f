#include "tests/journal/open_journal.h"

#include <utility>

#include "base/error.h"
#include "tests/support/wait.h"

namespace baton::test {

OpenJournal::OpenJournal(JournalOptions options) : options_(std::move(options)) {
  if (options_.data_dir.empty()) options_.data_dir = folder_ / "data";
  reopen();
}

void OpenJournal::crash(const std::filesystem::path& folder) {
  // A crash leaves the files of one instant. A copy made while a flush ends could have a manifest that lists
  // a half-written file, so it counts only if the next copy is the same.
  Contents files;
  const auto held_still = [&] {
    const Contents earlier = std::exchange(files, files_under(folder));
    return earlier == files;
  };
  if (!loop_.run_until(held_still, kPatience)) throw Error("the journal's files kept changing");
  close();
  std::filesystem::remove_all(folder);
  for (const auto& [name, bytes] : files) write_file(folder / name, bytes);
}

std::string OpenJournal::try_open() {
  close();
  failure_.clear();
  opened_ = false;
  journal_ = std::make_unique<Journal>(
      loop_, options_,
      Journal::Events{[this] { opened_ = true; }, [this](const std::string& cause) { failure_ = cause; }});
  if (!loop_.run_until([this] { return opened_ || !failure_.empty(); }, kPatience)) return "no answer";
  return failure_;
}

void OpenJournal::reopen() {
  if (!try_open().empty()) throw Error("the journal did not open: {}", failure_);
}

void OpenJournal::wait(const std::function<bool()>& condition) {
  if (!loop_.run_until([&] { return !failure_.empty() || condition(); }, kPatience)) throw Error("timed out");
  if (!failure_.empty()) throw Error("the journal failed: {}", failure_);
}

void OpenJournal::wait_for_failure() {
  if (!loop_.run_until([this] { return !failure_.empty(); }, kPatience))
    throw Error("the journal did not fail");
}

EntryPtr OpenJournal::opening(std::uint64_t sequence) {
  const Activation activation{{Sequence{sequence}, random_number()},
                              state().marks.member_id,
                              "a",
                              wall_now(),
                              Cause::kStart,
                              state().last + 1};
  return std::make_shared<Entry>(Entry{wall_now(), activation, {}});
}

LogIndex OpenJournal::append(Changes changes) {
  if (state().history.empty()) log().append(opening(1));
  log().append(std::make_shared<Entry>(Entry{wall_now(), std::nullopt, std::move(changes)}));
  return state().last;
}

LogIndex OpenJournal::insert(const std::string& key, const std::string& value) {
  Changes changes;
  changes.insert(key, value);
  return append(std::move(changes));
}

LogIndex OpenJournal::remove(const std::string& key) {
  Changes changes;
  changes.remove(key);
  return append(std::move(changes));
}

void OpenJournal::sync() {
  wait([this] { return log().synced() == state().last; });
}

void OpenJournal::commit_all() {
  sync();
  log().commit(state().last);
}

void OpenJournal::store(const Marks& marks) {
  answer<bool>([&](auto done) { log().store(marks, [done] { done(true); }); });
}

void OpenJournal::cut_after(LogIndex prefix) {
  answer<bool>([&](auto done) { log().follow(state().journal_id, prefix, [done] { done(true); }); });
}

Contents OpenJournal::contents(Table table) {
  Contents all;
  for (Scan scan{.table = table};;) {
    const Rows found = answer<Rows>([&](auto done) { log().tables().scan(scan, done); });
    for (const Row& row : found.rows) all[row.key] = row.value;
    if (!found.more) return all;
    scan.from = found.rows.back().key + '\0';
  }
}

LogRead OpenJournal::read(LogIndex after, std::size_t max_bytes) {
  sync();
  return answer<LogRead>([&](auto done) { log().read(after, state().last, max_bytes, done); });
}

std::string OpenJournal::checkpoint() {
  sync();
  const auto made = answer<std::unique_ptr<Checkpoint>>([&](auto done) { log().checkpoint(done); });
  if (!made) throw Error("no checkpoint was made");
  return bytes_of(*made);
}

std::string OpenJournal::bytes_of(Checkpoint& made) {
  std::string bytes;
  while (bytes.size() < made.size()) {
    const auto piece = answer<std::string>([&](auto done) { made.read(10'000, done); });
    if (piece.empty()) throw Error("the checkpoint ended early");
    bytes += piece;
  }
  return bytes;
}

std::string OpenJournal::install(const std::string& checkpoint, std::size_t piece_bytes) {
  for (std::size_t offset = 0; offset < checkpoint.size(); offset += piece_bytes) {
    auto error = answer<std::string>(
        [&](auto done) { log().stage(offset, checkpoint.substr(offset, piece_bytes), done); });
    if (!error.empty()) return error;
  }
  return answer<std::string>([&](auto done) { log().install(done); });
}

std::string OpenJournal::verify() {
  return answer<std::string>([&](auto done) { journal_->verify(done); });
}

std::string OpenJournal::backup(const std::filesystem::path& target) {
  return answer<std::string>([&](auto done) { journal_->backup(target, done); });
}

}  // namespace baton::test
