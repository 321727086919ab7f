#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/checkpoint_stream.h"
#include "journal/checksums.h"

struct archive;  // NOLINT(readability-identifier-naming): libarchive's.

namespace baton::journal {

// Gives a journal directory that does not change as an archive, a part at a time. Its calls block. After an
// exception it must not be used again.
class ArchiveWriter {
 public:
  static constexpr std::size_t kPartBytes = std::size_t{256} * 1024;

  explicit ArchiveWriter(Path journal);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter();

  // Of the whole archive.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // About kPartBytes. Empty after the last part.
  std::string next_part();

 private:
  void step();
  void start_entry(std::string_view name, std::uint64_t size);
  void add_content(std::string_view bytes);
  void end_entry();
  void expect_written(bool written) const;

  const Path journal_;
  const std::vector<StreamedFile> files_;
  std::uint64_t size_ = 0;
  std::size_t next_file_ = 0;
  std::optional<File> file_;
  std::string entry_;
  std::uint64_t left_ = 0;  // Of that entry.
  Sha256 digest_;
  std::string checksums_;
  bool ended_ = false;
  bool abandoned_ = false;
  std::string output_;
  std::shared_ptr<archive> tar_;  // It uses the two above even while it is destroyed.
};

}  // namespace baton::journal
