#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/files.h"

// A journal directory as one run of bytes: a table of its files, then each file followed by its checksum.
namespace baton::journal {

struct StreamedFile {
  std::string name;
  std::uint64_t size = 0;
};

// Whether a journal's file may have that name. It then cannot lead out of its directory.
bool is_plain_name(std::string_view name);
// The files that a copy of the journal needs.
std::vector<StreamedFile> files_to_stream(const Path& directory);

// Reads a directory that does not change.
class StreamSource {
 public:
  explicit StreamSource(Path directory);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Shorter than `max_bytes` only at the end.
  std::string read(std::size_t max_bytes);

 private:
  Path directory_;
  std::vector<StreamedFile> files_;
  std::uint64_t size_ = 0;
  std::string framing_;  // What goes out before the next bytes of a file.
  std::size_t next_file_ = 0;
  std::optional<File> file_;
  std::uint64_t left_ = 0;
  std::uint32_t checksum_ = 0;
};

// Rebuilds the directory from such bytes, which it does not trust. Each file is checked and synced as it
// ends. After an exception it must not be used again.
class StreamSink {
 public:
  explicit StreamSink(Path directory);

  [[nodiscard]] std::uint64_t received() const { return received_; }
  void write(std::string_view bytes);
  // Throws unless the whole stream has come.
  void finish();

 private:
  enum class Part { kHead, kTable, kContent, kChecksum, kEnd };

  void expect(Part part, std::uint64_t size);
  void end_part();
  void read_table();
  void start_file();

  Path directory_;
  std::uint64_t received_ = 0;
  Part part_ = Part::kHead;
  std::uint64_t left_ = 0;  // Of this part.
  std::string framing_;     // What has come of this part, unless it is a file's content.
  std::vector<StreamedFile> files_;
  std::size_t next_file_ = 0;
  std::optional<File> file_;
  std::uint32_t checksum_ = 0;
};

}  // namespace baton::journal
