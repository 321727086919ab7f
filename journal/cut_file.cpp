#include "journal/cut_file.h"

#include <string>
#include <utility>

#include "base/bytes.h"
#include "journal/checksums.h"
#include "journal/reading.h"
#include "journal/records.h"
#include "journal/saved_prefix.h"

namespace baton::journal {
namespace {

// A run of frames: size (4 bytes), checksum (4), then what both cover: index (8) and record. An empty
// frame ends it.
constexpr const char* kCutFile = "entries";
constexpr std::size_t kCutFrameHeadBytes = 8;

}  // namespace

Path save_cut(DataDirectory& directory, const Database& database, LogIndex after, LogIndex up_to) {
  const StagedDirectory staged(directory.stage("cut"));
  const Path& draft = staged.path();
  make_directory(draft);
  File file = File::create(draft / kCutFile);
  visit_log(database, after, up_to, [&](LogIndex index, LogRecord record) {
    bool omitted = false;
    const std::string body =
        log_key(index) + encode_record(record.start, with_values(database, std::move(record.entry), omitted));
    std::string frame;
    put_fixed(frame, static_cast<std::uint32_t>(body.size()));
    put_fixed(frame, crc32(body));
    file.write(frame.append(body));
    return true;
  });
  file.write(std::string(kCutFrameHeadBytes, '\0'));
  file.sync();
  write_prefix(draft / kPrefixFile, {.index = after});
  write_format(draft, database.format());
  return directory.save(draft, "cut");
}

void visit_cut(const Path& saved, const std::function<void(const Entry&)>& visit) {
  check_format(saved);
  const Path path = saved / kCutFile;
  File file = File::open(path);
  const auto file_bytes = std::filesystem::file_size(path);
  for (;;) {
    const std::string head = file.read(kCutFrameHeadBytes);
    ByteReader fields(head);
    const auto size = fields.fixed<std::uint32_t>();
    const auto expected = fields.fixed<std::uint32_t>();
    const std::string body = size <= file_bytes ? file.read(size) : std::string();
    if (!fields.ok() || body.size() != size || crc32(body) != expected) {
      throw Damaged("{} is cut short, or fails its checksum", path.string());
    }
    if (body.empty()) {
      if (file.read(1).empty()) return;
      throw Damaged("{} has zeros among its entries", path.string());
    }
    ByteReader in(body);
    in.take(sizeof(LogIndex));
    visit(decode_record(in.rest()).entry);
  }
}

}  // namespace baton::journal
