#include "journal/journal_state.h"

#include <algorithm>
#include <iterator>

#include "base/assert.h"
#include "journal/entry.h"
#include "journal/header_row.h"

namespace baton {

std::optional<JournalAge> JournalState::whole_point() const {
  if (lacks_messages() && whole_at != committed) return std::nullopt;
  const LogIndex index = lacks_messages() ? committed : last;
  const auto later = std::ranges::upper_bound(history, index, {}, &Activation::first_index);
  if (later == history.begin()) return std::nullopt;
  return JournalAge{std::prev(later)->epoch, std::prev(later)->version.sequence, index};
}

void JournalState::require(const Position& position, std::optional<LogIndex> whole) {
  needs = position;
  whole_at = whole;
  drop_met_needs();
}

bool JournalState::drop_met_needs() {
  if (!needs || needs->index > committed) return false;
  needs.reset();
  whole_at.reset();
  return true;
}

void JournalState::extend(const Entry& entry) {
  extend(entry.time, entry.opens);
  note_level(last, entry);
}

void JournalState::note_level(LogIndex index, const Entry& entry) {
  // No entry above the highest level reaches this program, so at that level the search can be saved.
  if (feature_level() >= kHighestFeatureLevel) return;
  const auto header = HeaderRow::written_by(entry.changes);
  if (header && header->level > feature_level()) raises.push_back({index, header->level});
}

void JournalState::extend(WallTime time, const std::optional<Activation>& opens) {
  last = last + 1;
  last_write = time;
  if (!opens) {
    BATON_ASSERT(!history.empty(), "entry {} has no version", number(last));
    return;
  }
  BATON_ASSERT(opens->first_index == last, "{} != {}", number(opens->first_index), number(last));
  if (history.size() >= kMaxHistory) history.erase(history.begin());
  history.push_back(*opens);
}

void JournalState::cut_after(LogIndex index) {
  BATON_ASSERT(committed <= index && index <= last, "cut at {}, committed {}, last {}", number(index),
               number(committed), number(last));
  last = index;
  if (whole_at >= index) {
    needs.reset();
    whole_at.reset();
  }
  std::erase_if(raises, [index](const LevelRaise& raise) { return raise.index > index; });
  std::erase_if(history, [index](const Activation& activation) { return activation.first_index > index; });
}

std::optional<Position> JournalState::position_of(LogIndex index) const {
  if (index > last) return std::nullopt;
  const auto opener = std::find_if(history.rbegin(), history.rend(), [index](const Activation& activation) {
    return activation.first_index <= index;
  });
  if (opener == history.rend()) return std::nullopt;
  return Position{index, opener->version};
}

LogIndex JournalState::common_prefix(const History& other, LogIndex other_last) const {
  // Only one member wrote each version. So take the newest version that both logs have: they are equal up to
  // where the shorter of its two runs ends.
  LogIndex my_end = last;
  for (auto mine = history.rbegin(); mine != history.rend(); my_end = mine->first_index - 1, ++mine) {
    const auto theirs = std::find_if(other.begin(), other.end(), [&](const Activation& activation) {
      return activation.version == mine->version && activation.first_index == mine->first_index;
    });
    if (theirs == other.end()) continue;
    return std::min(my_end, theirs + 1 == other.end() ? other_last : (theirs + 1)->first_index - 1);
  }
  return LogIndex{};
}

}  // namespace baton
