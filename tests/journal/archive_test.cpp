#include <archive.h>
#include <archive_entry.h>
#include <gmock/gmock.h>

#include <memory>

#include "journal/archive_format.h"
#include "journal/archive_writer.h"
#include "journal/data_directory.h"
#include "journal/restore.h"
#include "journal/stopped_journal.h"
#include "tests/journal/open_journal.h"
#include "tests/support/process.h"

namespace baton::test {
namespace {

using testing::HasSubstr;

class JournalArchive : public testing::Test {
 protected:
  JournalArchive() {
    source.insert("small", "value");
    source.insert("large", std::string(600 * kKiB, 'x'));
    source.commit_all();
    contents = source.contents(Table::kMessages);
    source.close();
    whole = archive_of(source.data_dir() / "journal");
  }

  static std::string archive_of(const journal::Path& directory) {
    journal::ArchiveWriter writer(directory);
    std::string bytes;
    for (std::string part; !(part = writer.next_part()).empty(); bytes += part)
      EXPECT_LT(part.size(), journal::ArchiveWriter::kPartBytes + 8 * kKiB);
    EXPECT_EQ(bytes.size(), writer.size());
    return bytes;
  }

  // Returns the error.
  static std::string restore(const journal::Path& data_dir, std::string_view bytes, std::size_t step = 7001) {
    try {
      journal::restore_archive(data_dir, [&] {
        std::string part(bytes.substr(0, step));
        bytes.remove_prefix(part.size());
        return part;
      });
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  // Neither a directory with a journal nor a missing one may change.
  std::string refusal_of(const std::string& bytes) {
    const auto before = files_under(source.data_dir());
    EXPECT_NE(restore(source.data_dir(), bytes), "");
    EXPECT_TRUE(files_under(source.data_dir()) == before);
    std::string error = restore(folder / "new" / "data", bytes);
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
    return error;
  }

  // The archive with another entry after its version.
  [[nodiscard]] std::string with_entry(const std::string& name,
                                       const std::function<void(archive_entry*)>& adjust = {}) const {
    const std::shared_ptr<archive_entry> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0600);
    archive_entry_set_size(entry.get(), 0);
    if (adjust) adjust(entry.get());
    std::string header(64 * kKiB, '\0');
    std::size_t used = 0;
    const std::shared_ptr<archive> tar(archive_write_new(), archive_write_free);
    archive_write_set_format_ustar(tar.get());
    archive_write_open_memory(tar.get(), header.data(), header.size(), &used);
    EXPECT_EQ(archive_write_header(tar.get(), entry.get()), ARCHIVE_OK);
    archive_write_close(tar.get());
    return std::string(whole).insert(2 * journal::kTarBlockBytes, header, 0, journal::kTarBlockBytes);
  }

  OpenJournal source;
  Contents contents;
  std::string whole;
  TempDir folder;
};

TEST_F(JournalArchive, RestoresTheSameMessagesUnderANewMemberId) {
  const JournalState before =
      journal::StoppedJournal(source.data_dir(), journal::DataDirectory::Access::kRead).state();
  ASSERT_EQ(restore(folder / "data", whole + std::string(9000, '\0')), "");
  OpenJournal restored({.data_dir = folder / "data"});
  EXPECT_TRUE(restored.contents(Table::kMessages) == contents);
  EXPECT_EQ(restored.state().journal_id, before.journal_id);
  EXPECT_NE(restored.state().marks.member_id, before.marks.member_id);
  EXPECT_TRUE(restored.state().marks.rejoined);
  EXPECT_THAT(restore(folder / "data", whole), HasSubstr("in use"));
}

TEST_F(JournalArchive, TarUnpacksItAndSha256sumChecksIt) {
  const Outcome checked =
      run({.arguments = {"sh", "-c", "tar -xf - && sha256sum --check baton-backup/SHA256SUMS"},
           .directory = folder.path(),
           .input = whole});
  EXPECT_EQ(checked.status, 0) << checked;
  EXPECT_EQ(checked.err, "");
  EXPECT_THAT(checked.out, HasSubstr("baton-backup/files/CURRENT: OK"));
}

TEST_F(JournalArchive, IsRefusedWhereverItIsCut) {
  EXPECT_THAT(refusal_of(""), HasSubstr("is empty"));
  const std::size_t checksums = whole.rfind(journal::kArchiveChecksumsEntry);
  for (const std::size_t size : {std::size_t{520}, std::size_t{1024}, std::size_t{1100}, whole.size() / 2,
                                 checksums, checksums + 600, whole.size() - 1024, whole.size() - 1})
    EXPECT_THAT(refusal_of(whole.substr(0, size)), HasSubstr("cut short")) << size;
}

TEST_F(JournalArchive, IsRefusedIfDamaged) {
  const auto flipped = [&](std::size_t offset) {
    std::string bytes = whole;
    bytes.at(offset) ^= 1;
    return refusal_of(bytes);
  };
  EXPECT_THAT(flipped(whole.find("xxxxxxxx")), HasSubstr("fails its checksum"));
  EXPECT_THAT(flipped(whole.find("files/CURRENT")), HasSubstr("is damaged after baton-backup/files/"));
  EXPECT_THAT(flipped(whole.rfind("files/CURRENT")), HasSubstr("files/CURRENT fails its checksum"));
  EXPECT_THAT(flipped(whole.find("archive 1") + 8), HasSubstr("newer version"));
  EXPECT_THAT(flipped(whole.size() - 1), HasSubstr("goes on after"));
  EXPECT_THAT(refusal_of(whole + whole), HasSubstr("goes on after"));
  EXPECT_THAT(refusal_of(with_entry("baton-backup/files/extra")), HasSubstr("not those that"));
}

TEST_F(JournalArchive, OfADamagedOrNewerJournalIsRefused) {
  const TempDir copy;
  std::filesystem::copy(source.data_dir() / "journal", copy.path());
  write_file(copy / "FORMAT", "baton journal format 99\n");
  EXPECT_THAT(refusal_of(archive_of(copy.path())), HasSubstr("is in format 99"));
  std::filesystem::remove(copy / "FORMAT");
  EXPECT_THAT(refusal_of(archive_of(copy.path())), HasSubstr("the journal in the backup is damaged"));
}

TEST_F(JournalArchive, AForeignOneIsRefused) {
  EXPECT_THAT(refusal_of("some text"), HasSubstr("not an archive from"));
  EXPECT_THAT(refusal_of(whole.substr(2 * journal::kTarBlockBytes)), HasSubstr("not an archive from"));
  const std::string inside = "baton-backup/files/";
  for (const std::string& name :
       {(folder / "outside").string(), inside + "../../../../outside", inside + "a/b",
        inside + ".PREFIX.replaced", std::string("baton-backup/other")})
    EXPECT_THAT(refusal_of(with_entry(name)), HasSubstr("no file of a journal")) << name;
  const std::vector<std::function<void(archive_entry*)>> kinds{
      [](archive_entry* entry) { archive_entry_set_filetype(entry, AE_IFIFO); },
      [](archive_entry* entry) { archive_entry_set_filetype(entry, AE_IFDIR); },
      [](archive_entry* entry) { archive_entry_set_hardlink(entry, "baton-backup/VERSION"); },
      [](archive_entry* entry) {
        archive_entry_set_filetype(entry, AE_IFLNK);
        archive_entry_set_symlink(entry, "../..");
      }};
  for (const auto& kind : kinds)
    EXPECT_THAT(refusal_of(with_entry(inside + "x", kind)), HasSubstr("not a plain file"));
  EXPECT_THAT(refusal_of(with_entry(inside + "CURRENT")), HasSubstr("File exists"));
}

}  // namespace
}  // namespace baton::test
