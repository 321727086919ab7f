#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "base/log.h"
#include "tests/journal/open_journal.h"

// Random runs of the real journal beside a model that keeps every entry and replays them all.
namespace baton::test {
namespace {

struct Replay {
  Contents state;
  Contents messages;

  void play(const Change& change, bool committed) {
    const std::string key(change.key);
    const std::string value(change.value);
    const auto erase_range = [&](Contents& table) {
      table.erase(table.lower_bound(key), table.lower_bound(value));
    };
    if (change.operation == Operation::kInsert) messages[key] = value;
    if (!committed) return;
    if (change.operation == Operation::kPut) state[key] = value;
    if (change.operation == Operation::kErase) state.erase(key);
    if (change.operation == Operation::kEraseRange) erase_range(state);
    if (change.operation == Operation::kRemove) messages.erase(key);
    if (change.operation == Operation::kRemoveRange) erase_range(messages);
  }
};

class ModelRun {
 public:
  explicit ModelRun(std::uint64_t log_retention) : open_({.log_retention = log_retention}) {}

  // Nothing waits unless it must, so that the writer meets many steps in one batch.
  void step(unsigned kind, unsigned choice) {
    const JournalState& state = open_.state();
    const LogIndex uncommitted = state.committed + choice % (state.last - state.committed + 1);
    if (kind < 22) return append(entry_for(choice));
    if (kind < 24) return append(open_.opening(choice));
    if (kind < 31) return open_.log().commit(uncommitted);
    if (kind < 34) return cut_after(uncommitted);
    if (kind < 35) return open_.log().store(state.marks.holding({Sequence{choice}, choice}), {});
    if (kind < 36)
      return open_.log().require({state.last + choice % 5, {}},
                                 choice % 2 == 0 ? std::optional(state.committed) : std::nullopt);
    if (kind < 38) return check();
    if (kind < 39) return reopen();
    open_.store(state.marks);
    RC_ASSERT(open_.install(open_.checkpoint(), kMiB).empty());
  }

  void reopen() {
    const JournalState before = open_.state();
    open_.reopen();
    RC_ASSERT(open_.state() == before);
  }

  void check() {
    open_.store(open_.state().marks);
    RC_ASSERT(open_.state().last == LogIndex{entries_.size()});
    Replay replay;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      entries_[i]->changes.for_each(
          [&](const Change& change) { replay.play(change, i < number(open_.state().committed)); });
    }
    RC_ASSERT(open_.contents(Table::kState) == replay.state);
    RC_ASSERT(open_.contents(Table::kMessages) == replay.messages);

    const std::size_t trimmed = number(open_.state().trimmed);
    const LogRead read = open_.read(LogIndex{trimmed});
    if (read.entries.empty() && open_.state().trimmed > LogIndex{trimmed}) return;
    RC_ASSERT(read.entries.size() == entries_.size() - trimmed);
    for (std::size_t i = 0; i < read.entries.size(); ++i) {
      const Entry& written = *entries_[trimmed + i];
      Changes expected;
      written.changes.for_each([&](const Change& change) {
        const bool gone =
            change.operation == Operation::kInsert && !replay.messages.contains(std::string(change.key));
        expected.add(gone ? Change{Operation::kInsertWithoutValue, change.key, {}} : change);
        RC_ASSERT(read.omitted || !gone);
      });
      RC_ASSERT(read.entries[i]->changes.bytes().joined() == expected.bytes().joined());
      RC_ASSERT(read.entries[i]->opens == written.opens && read.entries[i]->time == written.time);
    }
  }

  std::string verify() { return open_.verify(); }

 private:
  // Shaped like a queue's keys, which the database treats specially.
  static std::string message_key(std::size_t index) {
    return "one-queue-" + std::to_string(10'000'000 + index);
  }

  // An entry inserts under its own index, so keys come again after a cut, as a queue's do.
  [[nodiscard]] EntryPtr entry_for(unsigned choice) const {
    const std::size_t index = entries_.size() + 1;
    const std::size_t earlier = choice / 64 % index;
    const std::string key(1, static_cast<char>('a' + choice % 7));
    Changes changes;
    if (choice % 4 != 0)
      changes.insert(message_key(index), std::string(choice % 300, key[0]), std::to_string(choice));
    if (choice % 3 == 0) changes.remove(message_key(earlier));
    if (choice % 17 == 0) changes.remove_range(message_key(earlier / 2), message_key(earlier));
    if (choice % 2 == 0) changes.put(key, std::to_string(choice));
    if (choice % 5 == 0) changes.erase(key);
    if (choice % 13 == 0) changes.erase_range("a", key);
    return std::make_shared<Entry>(Entry{from_millis(choice), std::nullopt, changes});
  }

  void append(const EntryPtr& entry) {
    entries_.push_back(entries_.empty() ? open_.opening(1) : entry);
    open_.log().append(entries_.back());
  }

  void cut_after(LogIndex prefix) {
    entries_.resize(number(prefix));
    open_.log().follow(JournalId::random(), prefix, {});
  }

  OpenJournal open_;
  std::vector<EntryPtr> entries_;
};

TEST(JournalModel, AgreesAfterAnyRunOfAppendsCommitsCutsCheckpointsAndRestarts) {
  // RC_PARAMS="seed=N max_success=M" runs others.
  ::setenv("RC_PARAMS", "seed=1 max_success=25 max_size=150", 0);  // NOLINT(concurrency-mt-unsafe)
  log::set_level(log::Level::kError);
  const auto any_below = [](unsigned end) {
    return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, end));
  };
  EXPECT_TRUE(rc::check([&] {
    ModelRun run(*rc::gen::element<std::uint64_t>(0, 300, kMiB));
    const auto steps = *rc::gen::container<std::vector<unsigned>>(any_below(40'000'000));
    for (const unsigned step : steps) run.step(step % 40, step / 40);
    run.check();
    run.reopen();
    run.check();
    RC_ASSERT(run.verify().empty());
  }));
}

}  // namespace
}  // namespace baton::test
