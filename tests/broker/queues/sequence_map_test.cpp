#include "broker/queues/sequence_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace baton::queues {
namespace {

using SequenceModel = std::map<std::uint64_t, std::uint64_t>;

void expect_same_answers(const SequenceMap<std::uint64_t>& map, const SequenceModel& model,
                         std::uint64_t sequence) {
  const auto from = model.lower_bound(sequence);
  EXPECT_EQ(map.first_from(sequence), from == model.end() ? std::nullopt : std::optional(from->first));
  EXPECT_EQ(map.last_before(sequence),
            from == model.begin() ? std::nullopt : std::optional(std::prev(from)->first));
  const std::uint64_t* found = map.find(sequence);
  EXPECT_EQ(found != nullptr ? std::optional(*found) : std::nullopt,
            model.contains(sequence) ? std::optional(from->second) : std::nullopt);
}

TEST(SequenceMap, AnswersAsAnOrderedMapDoesWhetherDenseOrSparse) {
  constexpr std::uint64_t kSequences = 500;
  for (const std::uint64_t percent_kept : {1, 10, 50, 100}) {
    std::mt19937_64 random(percent_kept);
    SequenceMap<std::uint64_t> map;
    SequenceModel model;
    for (std::uint64_t step = 0; step < 10'000 && !HasFailure(); ++step) {
      const std::uint64_t sequence = random() % kSequences;
      if (const auto old = model.extract(sequence)) {
        EXPECT_EQ(map.extract(sequence), old.mapped());
      }
      if (random() % 100 < percent_kept) {
        map.insert(sequence, step);
        model[sequence] = step;
      }
      expect_same_answers(map, model, random() % (kSequences + 100));
    }

    std::vector<SequenceModel::value_type> visited;
    map.for_each([&](std::uint64_t sequence, std::uint64_t value) { visited.emplace_back(sequence, value); });
    EXPECT_EQ(visited, std::vector(model.begin(), model.end()));
    EXPECT_EQ(map.size(), model.size());
    for (const auto& [sequence, value] : model) map.extract(sequence);
    EXPECT_EQ(map.bytes(), 0);
  }
}

}  // namespace
}  // namespace baton::queues
