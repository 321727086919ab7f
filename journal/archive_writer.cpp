#include "journal/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "journal/archive_format.h"

namespace baton::journal {
namespace {

std::string entry_of(const StreamedFile& file) { return std::string(kArchiveFilesFolder) + file.name; }

std::uint64_t archive_size(const std::vector<StreamedFile>& files) {
  const std::string digest = Sha256().finish();
  std::uint64_t checksums = checksum_line(digest, kArchiveVersionEntry).size();
  std::uint64_t size = tar_entry_bytes(kArchiveVersionText.size());
  for (const StreamedFile& file : files) {
    checksums += checksum_line(digest, entry_of(file)).size();
    size += tar_entry_bytes(file.size);
  }
  return size + tar_entry_bytes(checksums) + kTarEndBytes;
}

}  // namespace

ArchiveWriter::ArchiveWriter(Path journal)
    : journal_(std::move(journal)),
      files_(files_to_stream(journal_)),
      size_(archive_size(files_)),
      tar_(archive_write_new(), archive_write_free) {
  const auto append = [](archive* /*tar*/, void* self, const void* bytes, std::size_t size) -> la_ssize_t {
    auto& writer = *static_cast<ArchiveWriter*>(self);
    if (writer.abandoned_) return -1;
    writer.output_.append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  if (files_.empty()) throw Error("there is no journal in {}", journal_.string());
  expect_written(archive_write_set_format_ustar(tar_.get()) == ARCHIVE_OK &&
                 archive_write_set_bytes_per_block(tar_.get(), 0) == ARCHIVE_OK &&
                 archive_write_open(tar_.get(), this, nullptr, append, nullptr) == ARCHIVE_OK);
  start_entry(kArchiveVersionEntry, kArchiveVersionText.size());
  add_content(kArchiveVersionText);
  end_entry();
}

// Closing an unfinished archive would pad its last entry with zeros, however much of it is missing.
// archive_write_fail() prevents that too, but leaks.
ArchiveWriter::~ArchiveWriter() { abandoned_ = true; }

std::string ArchiveWriter::next_part() {
  while (!ended_ && output_.size() < kPartBytes) step();
  return std::exchange(output_, {});
}

void ArchiveWriter::step() {
  if (left_ > 0) {
    const std::string bytes = file_->read(std::min<std::uint64_t>(left_, kPartBytes - output_.size()));
    if (bytes.empty()) throw Error("a file in {} has shrunk", journal_.string());
    add_content(bytes);
  } else if (file_) {
    file_.reset();
    end_entry();
  } else if (next_file_ < files_.size()) {
    const StreamedFile& next = files_[next_file_++];
    file_.emplace(File::open(journal_ / next.name));
    start_entry(entry_of(next), next.size);
  } else {
    start_entry(kArchiveChecksumsEntry, checksums_.size());
    add_content(checksums_);
    expect_written(archive_write_close(tar_.get()) == ARCHIVE_OK);
    ended_ = true;
  }
}

void ArchiveWriter::start_entry(std::string_view name, std::uint64_t size) {
  entry_ = name;
  left_ = size;
  const std::shared_ptr<archive_entry> header(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(header.get(), entry_.c_str());
  archive_entry_set_mode(header.get(), AE_IFREG | 0600);
  archive_entry_set_size(header.get(), static_cast<la_int64_t>(size));
  archive_entry_set_mtime(header.get(), std::time(nullptr), 0);
  expect_written(archive_write_header(tar_.get(), header.get()) == ARCHIVE_OK);
}

void ArchiveWriter::add_content(std::string_view bytes) {
  expect_written(std::cmp_equal(archive_write_data(tar_.get(), bytes.data(), bytes.size()), bytes.size()));
  digest_.add(bytes);
  left_ -= bytes.size();
}

void ArchiveWriter::end_entry() { checksums_ += checksum_line(digest_.finish(), entry_); }

void ArchiveWriter::expect_written(bool written) const {
  if (written) return;
  const char* cause = archive_error_string(tar_.get());
  throw Error("cannot put {} into the archive: {}", entry_, cause != nullptr ? cause : "libarchive failed");
}

}  // namespace baton::journal
