#include "journal/records.h"

#include <utility>

#include "base/bytes.h"
#include "journal/header_row.h"

namespace baton::journal {
namespace {

constexpr std::string_view kIdentityKey = "m";
constexpr std::string_view kHistoryKey = "h";
// This record is in the log's family, and sorts after every entry. Each flushed file therefore overlaps the
// newest file of the level below, so RocksDB merges small files into that one and never rewrites older ones.
constexpr std::string_view kProgressKey = "\xff";

void put_flag(std::string& out, bool flag) { out.push_back(flag ? 1 : 0); }
bool take_flag(ByteReader& in) { return in.fixed<std::uint8_t>() != 0; }

void put_uuid(std::string& out, const Uuid& uuid) {
  put_fixed(out, uuid.high);
  put_fixed(out, uuid.low);
}
Uuid take_uuid(ByteReader& in) { return {in.fixed<std::uint64_t>(), in.fixed<std::uint64_t>()}; }

void put_time(std::string& out, WallTime time) {
  put_varint(out, static_cast<std::uint64_t>(to_millis(time)));
}
WallTime take_time(ByteReader& in) { return from_millis(static_cast<std::int64_t>(in.varint())); }

void put_version(std::string& out, Version version) {
  put_varint(out, number(version.sequence));
  put_fixed(out, version.token);
}
Version take_version(ByteReader& in) { return {Sequence{in.varint()}, in.fixed<std::uint64_t>()}; }

void put_position(std::string& out, const Position& position) {
  put_varint(out, number(position.index));
  put_version(out, position.version);
}
Position take_position(ByteReader& in) { return {LogIndex{in.varint()}, take_version(in)}; }

// The cause's highest bit says that an epoch follows. Only a journal at feature level 2 or above has epochs.
void put_activation(std::string& out, const Activation& activation) {
  const bool has_epoch = activation.epoch != Epoch{};
  put_version(out, activation.version);
  put_uuid(out, activation.member_id.uuid);
  put_sized(out, activation.member_name);
  put_time(out, activation.time);
  out.push_back(
      static_cast<char>(static_cast<std::uint8_t>(activation.cause) | (has_epoch ? kCauseLimit : 0)));
  put_varint(out, number(activation.first_index));
  if (!has_epoch) return;
  put_varint(out, activation.epoch.number);
  put_sized(out, activation.epoch.site);
}
Activation take_activation(ByteReader& in) {
  Activation activation{take_version(in), {take_uuid(in)}, std::string(in.sized()), take_time(in)};
  const auto cause = in.fixed<std::uint8_t>();
  activation.cause = static_cast<Cause>(cause % kCauseLimit);
  activation.first_index = LogIndex{in.varint()};
  if (cause >= kCauseLimit) activation.epoch = {in.varint(), std::string(in.sized())};
  return activation;
}

template <typename Value, typename Put>
void put_optional(std::string& out, const std::optional<Value>& value, Put put) {
  put_flag(out, value.has_value());
  if (value) put(out, *value);
}
template <typename Value>
std::optional<Value> take_optional(ByteReader& in, Value (*take)(ByteReader&)) {
  return take_flag(in) ? std::optional(take(in)) : std::nullopt;
}

template <typename Take>
void load_record(const Database& database, Family family, std::string_view key, std::string_view name,
                 const Take& take) {
  const auto bytes = database.get(family, key);
  if (!bytes) throw Damaged("its {} record is missing", name);
  ByteReader in(*bytes);
  take(in);
  if (!in.ok() || !in.rest().empty()) throw Damaged("its {} record is garbled", name);
}

}  // namespace

std::string state_key(std::string_view key) { return std::string("s").append(key); }

std::string log_key(LogIndex index) {
  std::string key;
  put_fixed(key, number(index));
  return key;
}

std::string encode_record(std::uint64_t start, const Entry& entry) {
  std::string out;
  out.reserve(24 + entry.changes.bytes().size());
  put_varint(out, start);
  put_time(out, entry.time);
  put_optional(out, entry.opens, put_activation);
  entry.changes.bytes().append_to(out);
  return out;
}

std::uint64_t record_weight(std::string_view encoded) { return sizeof(LogIndex) + encoded.size(); }

LogRecord decode_record(std::string_view encoded) {
  ByteReader in(encoded);
  LogRecord record;
  record.start = in.varint();
  record.end = record.start + record_weight(encoded);
  record.entry.time = take_time(in);
  record.entry.opens = take_optional(in, take_activation);
  auto changes = Changes::parse(std::string(in.rest()));
  if (!in.ok() || !changes) throw Damaged("a log entry is garbled");
  record.entry.changes = std::move(*changes);
  return record;
}

void put_identity(Database::Batch& batch, const StoredState& state) {
  std::string out;
  put_uuid(out, state.marks.member_id.uuid);
  put_optional(out, state.marks.held, put_version);
  put_optional(out, state.marks.pending, put_version);
  put_flag(out, state.marks.in_group);
  put_flag(out, state.marks.rejoined);
  put_uuid(out, state.journal_id.uuid);
  put_varint(out, number(state.trimmed));
  put_optional(out, state.needs, put_position);
  if (state.whole_at) put_varint(out, number(*state.whole_at));
  batch.put(Family::kState, kIdentityKey, out);
}

void put_history(Database::Batch& batch, const StoredState& state) {
  std::string out;
  for (const auto& activation : state.history) put_activation(out, activation);
  batch.put(Family::kState, kHistoryKey, out);
}

void put_progress(Database::Batch& batch, const StoredState& state) {
  std::string out;
  put_varint(out, number(state.committed));
  put_varint(out, number(state.last));
  put_varint(out, state.log_end);
  put_optional(out, state.last_write, put_time);
  batch.put(Family::kLog, kProgressKey, out);
}

StoredState load_state(const Database& database) {
  StoredState state;
  load_record(database, Family::kState, kIdentityKey, "identity", [&](ByteReader& in) {
    state.marks = {{take_uuid(in)},
                   take_optional(in, take_version),
                   take_optional(in, take_version),
                   take_flag(in),
                   take_flag(in)};
    state.journal_id = {take_uuid(in)};
    state.trimmed = LogIndex{in.varint()};
    state.needs = take_optional(in, take_position);
    if (state.needs && !in.rest().empty()) state.whole_at = LogIndex{in.varint()};
  });
  load_record(database, Family::kState, kHistoryKey, "history", [&](ByteReader& in) {
    while (in.ok() && !in.rest().empty()) state.history.push_back(take_activation(in));
  });
  load_record(database, Family::kLog, kProgressKey, "progress", [&](ByteReader& in) {
    state.committed = LogIndex{in.varint()};
    state.last = LogIndex{in.varint()};
    state.log_end = in.varint();
    state.last_write = take_optional(in, take_time);
  });
  // The queues report a header row that they cannot decode.
  const auto header =
      HeaderRow::decode(database.get(Family::kState, state_key(HeaderRow::kKey)).value_or(""));
  if (header && header->level > FeatureLevel::k1) state.raises = {{LogIndex{}, header->level}};
  if (state.trimmed > state.committed || state.committed > state.last) {
    throw Damaged("its log is trimmed to {}, committed to {} and ends at {}", number(state.trimmed),
                  number(state.committed), number(state.last));
  }
  return state;
}

}  // namespace baton::journal
