#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/log.h"
#include "base/text.h"
#include "cli/journal_commands.h"
#include "cli/journal_target.h"
#include "cli/output.h"
#include "journal/archive_writer.h"
#include "journal/data_directory.h"
#include "journal/restore.h"

namespace baton::cli {
namespace {

constexpr std::string_view kStandardStream = "-";

[[noreturn]] void fail_to_write_archive() {
  throw Error("cannot write the archive to standard output: {}", std::generic_category().message(errno));
}

// Copies an archive to standard output, checks it on the way, and returns its size.
Json pass_on_archive(const journal::ArchiveInput& input) {
  std::uint64_t size = 0;
  journal::read_archive([&] {
    std::string part = input();
    if (std::fwrite(part.data(), 1, part.size(), stdout) != part.size()) fail_to_write_archive();
    size += part.size();
    return part;
  });
  // A pipe cannot be synced.
  if (std::fflush(stdout) != 0 || (::fsync(STDOUT_FILENO) != 0 && errno != EINVAL)) fail_to_write_archive();
  return size;
}

Exit back_up_to_archive(const Arguments& arguments) {
  if (arguments.has("--json"))
    throw UsageError("--json does not go with -, since the archive takes standard output");
  if (::isatty(STDOUT_FILENO) != 0)
    throw UsageError("the archive is not for a terminal: send it to a file or a pipe");
  const Json size = JournalTarget::of(arguments).ask(
      arguments,
      [](const journal::StoppedJournal& stopped) {
        stopped.verify();
        journal::ArchiveWriter writer(stopped.journal());
        return pass_on_archive([&] { return writer.next_part(); });
      },
      [](AdminClient& member) {
        return pass_on_archive(member.download("/api/journal/archive", kWholeJournalTimeout));
      });
  print_note(fmt::format("Wrote and checked an archive of {}.", format_bytes(size)));
  return Exit::kDone;
}

Exit back_up_journal(const Arguments& arguments) {
  if (arguments.required("DIR").empty()) throw UsageError("DIR is empty");
  if (arguments.required("DIR") == kStandardStream) return back_up_to_archive(arguments);
  const std::string directory = std::filesystem::absolute(arguments.required("DIR")).lexically_normal();
  const Json request{{"directory", directory}};
  JournalTarget::of(arguments).ask(
      arguments,
      [&](const journal::StoppedJournal& stopped) {
        stopped.backup(directory);
        return Json();
      },
      [&](AdminClient& member) {
        return member.call("POST", "/api/journal/backup", request, kWholeJournalTimeout);
      });
  report(arguments, request,
         [&] { print_line(fmt::format("Wrote and checked a backup in {}.", directory)); });
  return Exit::kDone;
}

std::string read_standard_input() {
  std::string bytes(journal::ArchiveWriter::kPartBytes, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stdin));
  if (std::ferror(stdin) != 0)
    throw Error("cannot read standard input: {}", std::generic_category().message(errno));
  return bytes;
}

journal::Restored restore_from(const std::string& source, const std::filesystem::path& data_dir) {
  if (source == kStandardStream) return journal::restore_archive(data_dir, read_standard_input);
  if (std::filesystem::is_directory(source)) return journal::restore_directory(data_dir, source);
  journal::File file = journal::File::open(source);
  return journal::restore_archive(data_dir, [&] { return file.read(journal::ArchiveWriter::kPartBytes); });
}

void confirm_replacing(const Arguments& arguments, const std::string& source, const std::string& data_dir) {
  // Throws while a member runs there, so that nobody is asked in vain.
  const journal::DataDirectory stopped(data_dir, journal::DataDirectory::Access::kRead);
  if (source == kStandardStream && !arguments.has("--yes"))
    throw UsageError("{} has a journal; pass --yes to replace it, and it is kept under saved/", data_dir);
  confirm(arguments, fmt::format("Replace the journal in {}, and keep it under saved/?", data_dir));
}

void print_restored(const journal::Restored& restored, const std::string& data_dir) {
  print_line(fmt::format("Restored and checked journal {} in {}, up to entry {}.",
                         restored.state.journal_id.text(), data_dir, number(restored.state.last)));
  if (restored.saved)
    print_line(fmt::format("The journal that it replaced is kept in {}.", restored.saved->string()));
  if (restored.state.marks.in_group)
    print_line(
        "If started now, the member follows the live one. To put the whole group back to this backup, stop "
        "every member and run `baton quorum force` on this one.");
}

Exit restore_journal(const Arguments& arguments) {
  log::set_level(log::Level::kOff);
  const std::string source = arguments.required("BACKUP");
  if (source.empty()) throw UsageError("BACKUP is empty");
  if (source == kStandardStream && ::isatty(STDIN_FILENO) != 0)
    throw UsageError("standard input is a terminal: pipe the archive in, or name its file");
  const std::filesystem::path data_dir = *JournalTarget::of(arguments).data_dir;
  check_owner(data_dir);
  journal::Restored restored;
  try {
    if (journal::has_journal(data_dir)) confirm_replacing(arguments, source, data_dir);
    restored = restore_from(source, data_dir);
  } catch (const journal::InUse& error) {
    throw Error("{}. Stop the member first", error.what());
  }
  report(arguments,
         {{"member_id", restored.state.marks.member_id.text()},
          {"journal_id", restored.state.journal_id.text()},
          {"last_index", number(restored.state.last)},
          {"saved", restored.saved ? Json(restored.saved->string()) : Json()}},
         [&] { print_restored(restored, data_dir); });
  return Exit::kDone;
}

}  // namespace

void add_backup_commands(Command& family) {
  names_directory(
      family.add("backup",
                 "Copy the journal to a new data directory or an archive, even while the member serves"))
      .argument(
          "DIR",
          "An empty or new directory on the member's machine, or - for a tar archive on standard output")
      .talks_to_member()
      .reports()
      .runs(back_up_journal);
  names_directory(family.add("restore", "Check a backup, and make it a stopped member's journal"))
      .argument("BACKUP", "An archive, - for one on standard input, or a backup's directory")
      .asks_first()
      .reports()
      .runs(restore_journal);
}

}  // namespace baton::cli
