#include "journal/body_index.h"

#include <system_error>
#include <utility>

#include "base/bytes.h"
#include "journal/checksums.h"

namespace baton::journal {
namespace {

// No row of the queues starts with this byte, so a journal from before body files holds no such value.
constexpr std::string_view kPointerMark =
    "\xff"
    "body";
constexpr std::string_view kIndexStart = "x";
constexpr std::string_view kIndexEnd = "y";

std::string first_index_key(std::uint64_t number) {
  std::string key(kIndexStart);
  put_fixed(key, number);
  return key;
}

// The offset is inverted, so that a file's first row is that of its last body.
std::string index_key_of(BodyFiles::Extent first_place) {
  std::string key = first_index_key(first_place.file.number);
  put_fixed(key, ~first_place.offset);
  return key;
}

std::string pointer_to(const Body& body) { return std::string(kPointerMark) + body.index_key; }

Body decode_body(std::string_view index_key, std::string_view value) {
  ByteReader key(index_key.substr(kIndexStart.size()));
  ByteReader in(value);
  Body body{std::string(index_key),
            std::string(in.sized()),
            {key.fixed<std::uint64_t>(), in.varint()},
            in.varint(),
            in.varint(),
            in.fixed<std::uint32_t>()};
  if (!key.ok() || !in.ok()) throw Damaged("a row of its index of body files is malformed");
  return body;
}

void scan_bodies(const Database& database, std::string_view from, std::string_view to,
                 const std::function<bool(const Body&)>& visit) {
  database.scan(Family::kState, from, to,
                [&](std::string_view key, std::string_view value) { return visit(decode_body(key, value)); });
}

std::optional<Body> find_body(const Database& database, std::string_view key, std::string_view pointer) {
  const std::string_view index_key = pointer.substr(kPointerMark.size());
  const auto row = database.get(Family::kState, index_key);
  if (!row) return std::nullopt;
  Body body = decode_body(index_key, *row);
  return body.message_key == key ? std::optional(std::move(body)) : std::nullopt;
}

bool is_gone(const Path& path) {
  std::error_code error;
  return !std::filesystem::exists(path, error) && !error;
}

// Empty if there is no such file.
std::optional<std::string> read_checked(const Database& database, const Body& body) {
  const Path path = database.bodies().path_of(body.file);
  std::optional<File> file;
  try {
    file.emplace(File::open(path));
  } catch (const Error&) {
    if (!is_gone(path)) throw;
    return std::nullopt;
  }
  std::string bytes = file->read_at(body.offset, body.size);
  if (bytes.size() == body.size && crc32c(bytes) == body.checksum) return bytes;
  // Since it was opened, it may have become a spare file and been written over.
  if (is_gone(path)) return std::nullopt;
  throw Damaged("{} is cut short, or fails its checksum, at offset {}", path.string(), body.offset);
}

}  // namespace

std::string Body::encode() const {
  std::string value;
  put_sized(value, message_key);
  for (const std::uint64_t number : {file.serial, offset, size}) put_varint(value, number);
  put_fixed(value, checksum);
  return value;
}

bool is_body_pointer(std::string_view value, std::string_view rest) {
  if (value.size() >= kPointerMark.size()) return value.starts_with(kPointerMark);
  return kPointerMark.starts_with(value) && rest.starts_with(kPointerMark.substr(value.size()));
}

void put_body(Database& database, Database::Batch& batch, std::string_view key, std::string_view head,
              std::string_view rest) {
  const std::uint32_t checksum = crc32c(rest, crc32c(head));
  database.await_room(head.size() + rest.size());
  const BodyFiles::Extent place = database.bodies().append(head, rest);
  const Body body{index_key_of(place), std::string(key),          place.file,
                  place.offset,        head.size() + rest.size(), checksum};
  batch.put(Family::kState, body.index_key, body.encode());
  batch.put(Family::kMessages, key, pointer_to(body));
}

// The Reclaimer may remove or rewrite the file at any moment, but changes the rows first.
std::optional<std::string> read_body(const Database& database, std::string_view key,
                                     std::string_view pointer) {
  std::optional<BodyFile> missing;
  while (const auto body = find_body(database, key, pointer)) {
    if (body->file == missing) throw Damaged("{} is missing", database.bodies().path_of(body->file).string());
    if (auto bytes = read_checked(database, *body)) return bytes;
    missing = body->file;
  }
  if (database.get_stored(Family::kMessages, key) == pointer)
    throw Damaged("its index of body files lacks a message");
  return std::nullopt;
}

void visit_bodies(const Database& database, std::uint64_t number,
                  const std::function<bool(const Body&)>& visit) {
  scan_bodies(database, first_index_key(number), first_index_key(number + 1), visit);
}

bool is_live(const Database& database, const Body& body) {
  return database.get_stored(Family::kMessages, body.message_key) == pointer_to(body);
}

void check_body_files(const Database& database) {
  for (std::optional<std::uint64_t> next = 0; next;) {
    scan_bodies(database, first_index_key(*std::exchange(next, std::nullopt)), kIndexEnd,
                [&](const Body& last) {
                  const Path path = database.bodies().path_of(last.file);
                  std::error_code error;
                  const std::uint64_t size = std::filesystem::file_size(path, error);
                  if (error && error != std::errc::no_such_file_or_directory)
                    throw Error("cannot read {}: {}", path.string(), error.message());
                  if (error || size < last.offset + last.size)
                    throw Damaged("{} is missing or cut short", path.string());
                  next = last.file.number + 1;
                  return false;
                });
  }
}

void verify_bodies(const Database& database, const Cancel& cancel) {
  scan_bodies(database, kIndexStart, kIndexEnd, [&](const Body& body) {
    check_cancel(cancel);
    if (is_live(database, body)) read_body(database, body.message_key, pointer_to(body));
    return true;
  });
}

}  // namespace baton::journal
