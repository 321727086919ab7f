#include "journal/diverged_log.h"

#include <algorithm>

#include "journal/cut_file.h"
#include "journal/reading.h"
#include "journal/saved_prefix.h"

namespace baton::journal {

DivergedLog::DivergedLog(const SavedItem& item) : path_(item.path) {
  item.kind == "cut" ? open_cut() : open_journal(item);
}

DivergedLog::~DivergedLog() = default;

void DivergedLog::open_cut() {
  visit_cut(path_, [this](const Entry& entry) {
    entry.changes.for_each([this](const Change& change) {
      if (change.operation == Operation::kInsert) cut_rows_.emplace(change.key, change.whole_value());
    });
  });
}

void DivergedLog::open_journal(const SavedItem& item) {
  const SavedPrefix prefix = read_prefix(item);
  if (prefix.foreign)
    throw Unknown(
        "it has another journal ID than the journal that replaced it, so they have no common prefix");
  if (!prefix.index) {
    throw Unknown("it has no recorded common prefix, {}",
                  item.kind == "damaged" ? "since it was saved as damaged"
                                         : "as when the first release of Baton saved it");
  }
  journal_ = std::make_unique<Database>(path_, Database::Mode::kRead);
  const StoredState state = load_state(*journal_);
  last_ = state.last;
  prefix_ = std::min(*prefix.index, last_);
  if (state.trimmed > prefix_) {
    throw Unknown(
        "its log was trimmed up to entry {} (journal.log_retention), past the common prefix at entry {}",
        number(state.trimmed), number(prefix_));
  }
}

void DivergedLog::visit(const std::function<void(const Changes&)>& visit) const {
  if (!journal_) return visit_cut(path_, [&](const Entry& entry) { visit(entry.changes); });
  visit_log(*journal_, prefix_, last_, [&](LogIndex /*index*/, const LogRecord& record) {
    visit(record.entry.changes);
    return true;
  });
}

std::optional<std::string> DivergedLog::row(const std::string& key) const {
  if (journal_) return journal_->get(Family::kMessages, key);
  const auto found = cut_rows_.find(key);
  return found == cut_rows_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace baton::journal
