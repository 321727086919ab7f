#pragma once

#include <cstdint>
#include <string_view>

#include "journal/checkpoint_stream.h"
#include "journal/data_directory.h"
#include "journal/journal_state.h"
#include "journal/saved_prefix.h"

namespace baton::journal {

// Another member's checkpoint, while it is received into staging/. Calls block. After an exception it must
// not be used again. Destroying it removes its files, unless they were swapped in.
class IncomingCheckpoint {
 public:
  explicit IncomingCheckpoint(const Path& path) : staged_(path), sink_(path) {}

  [[nodiscard]] const Path& path() const { return staged_.path(); }
  [[nodiscard]] std::uint64_t received() const { return sink_.received(); }
  void write(std::string_view bytes) { sink_.write(bytes); }

  // Verifies the whole journal that has arrived, and gives it this member's marks.
  void finish(const Marks& marks);
  // After finish(): how much of its log it shares with `other`.
  [[nodiscard]] SavedPrefix common_prefix(const JournalState& other) const;

 private:
  StagedDirectory staged_;
  StreamSink sink_;
  JournalState state_;
};

}  // namespace baton::journal
