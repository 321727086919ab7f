#include "journal/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <utility>

#include "base/bytes.h"
#include "journal/archive_format.h"
#include "journal/checkpoint_stream.h"
#include "journal/checksums.h"
#include "journal/copies.h"

namespace baton::journal {
namespace {

// Enough for the files of a journal of several TiB.
constexpr std::size_t kMaxArchiveChecksumsBytes = 32 * kMiB;

class ArchiveReader {
 public:
  ArchiveReader(const ArchiveInput& input, std::optional<Path> directory)
      : input_(input), directory_(std::move(directory)) {}

  void read() {
    archive_read_support_format_tar(tar_.get());
    if (archive_read_open(tar_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) fail();
    read_version();
    for (next_entry(); name_ != kArchiveChecksumsEntry; next_entry()) read_journal_file();
    compare_checksums();
    read_end();
    if (directory_) sync_path(*directory_);
  }

 private:
  // An exception must not pass through libarchive, so it is kept for fail().
  static la_ssize_t supply(archive* /*tar*/, void* reader, const void** bytes) {
    auto& self = *static_cast<ArchiveReader*>(reader);
    try {
      self.read_input();
    } catch (const std::exception&) {
      self.input_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    *bytes = self.buffer_.data();
    return static_cast<la_ssize_t>(self.buffer_.size());
  }

  void read_input() {
    buffer_ = input_();
    input_ended_ = buffer_.empty();
    if (const auto last = buffer_.find_last_not_of('\0'); last != std::string::npos)
      zeros_from_ = received_ + last + 1;
    received_ += buffer_.size();
  }

  [[noreturn]] static void refuse_as_foreign() {
    throw Error(
        "this is not an archive from `baton journal backup -`. If it is compressed or encrypted, undo that "
        "first");
  }

  [[noreturn]] void refuse_as_cut() const {
    if (received_ == 0) throw Error("the archive is empty");
    throw Error("the archive is cut short: it ends after {} bytes", received_);
  }

  [[noreturn]] void fail() const {
    if (input_failure_) std::rethrow_exception(input_failure_);
    const bool recognised = !name_.empty() || received_ == 0;
    if (!recognised) refuse_as_foreign();
    if (input_ended_) refuse_as_cut();
    const char* cause = archive_error_string(tar_.get());
    throw Error("the archive is damaged after {}: {}", name_,
                cause != nullptr ? cause : "it has no checksums");
  }

  void next_entry() {
    archive_entry* header = nullptr;
    if (archive_read_next_header(tar_.get(), &header) != ARCHIVE_OK) fail();
    const char* name = archive_entry_pathname(header);
    const bool is_first = name_.empty();
    name_ = std::string_view(name != nullptr ? name : "?").substr(0, kTarBlockBytes);
    if (is_first && name_ != kArchiveVersionEntry) refuse_as_foreign();
    // The extensions of ustar would allow sparse files, and headers of any length.
    if (archive_format(tar_.get()) != ARCHIVE_FORMAT_TAR_USTAR ||
        archive_entry_filetype(header) != AE_IFREG || archive_entry_hardlink(header) != nullptr)
      throw Error("the archive's entry {} is not a plain file in the ustar format", name_);
    size_ = archive_entry_size(header);
    entries_end_ += tar_entry_bytes(size_);
  }

  void read_content(const std::function<void(std::string_view)>& take) {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    for (int status = 0;
         (status = archive_read_data_block(tar_.get(), &bytes, &size, &offset)) != ARCHIVE_EOF;) {
      if (status != ARCHIVE_OK) fail();
      take({static_cast<const char*>(bytes), size});
    }
  }

  std::string read_text(std::size_t max_bytes) {
    if (size_ > max_bytes) throw Error("the archive is damaged: {} is too long", name_);
    std::string text;
    read_content([&](std::string_view bytes) { text += bytes; });
    return text;
  }

  void read_version() {
    next_entry();
    const std::string version = read_text(kTarBlockBytes);
    if (version != kArchiveVersionText)
      throw Error("the archive is damaged, or from a newer version of Baton: {} says \"{}\"", name_,
                  version.substr(0, version.find('\n')));
    digest_.add(version);
    checksums_ = checksum_line(digest_.finish(), name_);
  }

  void read_journal_file() {
    const std::string name =
        name_.starts_with(kArchiveFilesFolder) ? name_.substr(kArchiveFilesFolder.size()) : "";
    if (!is_plain_name(name))
      throw Error("the archive has the entry {}, which is no file of a journal", name_);
    if (checksums_.size() > kMaxArchiveChecksumsBytes) throw Error("the archive has too many files");
    std::optional<File> file;
    if (directory_) {
      check_room_for(size_, *directory_);
      file.emplace(*directory_ / name, O_WRONLY | O_CREAT | O_EXCL);
    }
    read_content([&](std::string_view bytes) {
      digest_.add(bytes);
      if (file) file->write(bytes);
    });
    if (file) file->sync();
    checksums_ += checksum_line(digest_.finish(), name_);
  }

  void compare_checksums() {
    const std::string listed = read_text(kMaxArchiveChecksumsBytes);
    if (listed == checksums_) return;
    const std::size_t differs = std::ranges::mismatch(checksums_, listed).in1 - checksums_.begin();
    if (listed.size() != checksums_.size())
      throw Error("the archive is damaged: its files are not those that {} lists", name_);
    const std::string_view up_to_name(checksums_.data(), checksums_.find('\n', differs));
    throw Error("the archive is damaged: {} fails its checksum",
                up_to_name.substr(up_to_name.rfind(' ') + 1));
  }

  // libarchive does not insist on the zeros that end an archive. More zeros are padding, as a tape adds it.
  void read_end() {
    while (!input_ended_ && zeros_from_ <= entries_end_) read_input();
    if (zeros_from_ > entries_end_) throw Error("the archive goes on after its checksums");
    if (received_ < entries_end_ + kTarEndBytes) refuse_as_cut();
  }

  const ArchiveInput& input_;
  const std::optional<Path> directory_;
  std::string buffer_;  // libarchive reads from it until it asks for more.
  std::uint64_t received_ = 0;
  std::uint64_t zeros_from_ = 0;  // The input has had only zeros since this offset.
  bool input_ended_ = false;
  std::exception_ptr input_failure_;
  std::string name_;  // Of the entry that is being read.
  std::uint64_t size_ = 0;
  std::uint64_t entries_end_ = 0;  // The offset at which that entry ends.
  Sha256 digest_;
  std::string checksums_;  // Of the entries so far.
  const std::shared_ptr<archive> tar_{archive_read_new(), archive_read_free};
};

}  // namespace

void read_archive(const ArchiveInput& input, const std::optional<Path>& unpack_into) {
  ArchiveReader(input, unpack_into).read();
}

}  // namespace baton::journal
