#include "journal/checkpoint_stream.h"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/bytes.h"
#include "journal/checksums.h"
#include "journal/spare_files.h"

namespace baton::journal {
namespace {

// The head is the magic, the version (1 byte), and the table's size (4) and checksum (4).
constexpr std::string_view kStreamMagic = "BATONCP";
constexpr std::uint8_t kStreamVersion = 1;
constexpr std::size_t kStreamHeadBytes = kStreamMagic.size() + 9;
constexpr std::size_t kMaxTableBytes = 16 * kMiB;
constexpr std::size_t kChecksumBytes = 4;

}  // namespace

bool is_plain_name(std::string_view name) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  return !name.empty() && name.front() != '.' && std::all_of(name.begin(), name.end(), plain);
}

std::vector<StreamedFile> files_to_stream(const Path& directory) {
  std::vector<StreamedFile> files;
  for (const auto& name : names_in(directory))
    if (is_plain_name(name) && !is_spare_file(name) && std::filesystem::is_regular_file(directory / name))
      files.push_back({name, std::filesystem::file_size(directory / name)});
  return files;
}

StreamSource::StreamSource(Path directory)
    : directory_(std::move(directory)), files_(files_to_stream(directory_)) {
  std::string table;
  for (const StreamedFile& file : files_) {
    put_sized(table, file.name);
    put_varint(table, file.size);
    size_ += file.size + kChecksumBytes;
  }
  framing_ = kStreamMagic;
  framing_.push_back(kStreamVersion);
  put_fixed(framing_, static_cast<std::uint32_t>(table.size()));
  put_fixed(framing_, crc32(table));
  framing_ += table;
  size_ += framing_.size();
}

std::string StreamSource::read(std::size_t max_bytes) {
  std::string out;
  while (out.size() < max_bytes) {
    const std::size_t room = max_bytes - out.size();
    if (!framing_.empty()) {
      out.append(framing_, 0, room);
      framing_.erase(0, room);
    } else if (left_ > 0) {
      const std::string bytes = file_->read(std::min<std::uint64_t>(room, left_));
      if (bytes.empty()) throw Error("a file in {} has shrunk", directory_.string());
      checksum_ = crc32(bytes, checksum_);
      left_ -= bytes.size();
      out += bytes;
    } else if (file_) {
      put_fixed(framing_, std::exchange(checksum_, 0));
      file_.reset();
    } else if (next_file_ < files_.size()) {
      const StreamedFile& next = files_[next_file_++];
      file_.emplace(File::open(directory_ / next.name));
      left_ = next.size;
    } else {
      break;
    }
  }
  return out;
}

StreamSink::StreamSink(Path directory) : directory_(std::move(directory)), left_(kStreamHeadBytes) {
  make_directory(directory_);
}

void StreamSink::write(std::string_view bytes) {
  received_ += bytes.size();
  while (!bytes.empty()) {
    if (part_ == Part::kEnd) throw Error("the checkpoint goes on after its end");
    const std::string_view piece = bytes.substr(0, left_);
    bytes.remove_prefix(piece.size());
    left_ -= piece.size();
    if (part_ == Part::kContent) {
      file_->write(piece);
      checksum_ = crc32(piece, checksum_);
    } else {
      framing_ += piece;
    }
    while (left_ == 0 && part_ != Part::kEnd) end_part();
  }
}

void StreamSink::finish() {
  if (part_ != Part::kEnd) throw Error("the checkpoint is incomplete after {} bytes", received_);
  sync_path(directory_);
}

void StreamSink::expect(Part part, std::uint64_t size) {
  part_ = part;
  left_ = size;
  framing_.clear();
}

void StreamSink::end_part() {
  ByteReader in(framing_);
  switch (part_) {
    case Part::kHead: {
      if (in.take(kStreamMagic.size()) != kStreamMagic) throw Error("these bytes are not a checkpoint");
      if (const auto version = in.fixed<std::uint8_t>(); version != kStreamVersion) {
        throw Error("the checkpoint is in version {}, and this member reads version {}", version,
                    kStreamVersion);
      }
      const auto size = in.fixed<std::uint32_t>();
      if (size > kMaxTableBytes) throw Error("the checkpoint's table of files is too large");
      checksum_ = in.fixed<std::uint32_t>();
      return expect(Part::kTable, size);
    }
    case Part::kTable:
      read_table();
      return start_file();
    case Part::kContent:
      return expect(Part::kChecksum, kChecksumBytes);
    case Part::kChecksum:
      if (in.fixed<std::uint32_t>() != checksum_) {
        throw Error("the checkpoint's file {} fails its checksum", files_[next_file_ - 1].name);
      }
      file_->sync();
      return start_file();
    case Part::kEnd:
      return;
  }
}

void StreamSink::read_table() {
  if (crc32(framing_) != checksum_) throw Error("the checkpoint's table of files fails its checksum");
  for (ByteReader in(framing_); !in.rest().empty();) {
    files_.push_back({std::string(in.sized()), in.varint()});
    if (!in.ok() || !is_plain_name(files_.back().name)) throw Error("the checkpoint has a bad file name");
  }
}

void StreamSink::start_file() {
  file_.reset();
  if (next_file_ == files_.size()) return expect(Part::kEnd, 0);
  const StreamedFile& next = files_[next_file_++];
  file_.emplace(directory_ / next.name, O_WRONLY | O_CREAT | O_EXCL);
  checksum_ = 0;
  expect(Part::kContent, next.size);
}

}  // namespace baton::journal
