#include "replication/messages.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "replication/compression.h"
#include "replication/messages.pb.h"
#include "replication/wire_fields.h"

namespace baton::message {
namespace {

namespace pb = wire::replication;

constexpr std::int64_t kYear2200 = 7'258'118'400'000;
constexpr std::size_t kMaxHindranceSize = 2048;
constexpr std::size_t kMaxSiteNameSize = 100;
constexpr int kMaxReportedFollowers = 64;
// So that adding to an epoch cannot overflow, and a record can hold it.
constexpr std::uint64_t kMaxEpoch = std::uint64_t{1} << 52;
// A smaller entry is copied into its frame, which costs less than sending it as a piece of its own.
constexpr std::size_t kSmallestSharedEntry = 16 * kKiB;

std::uint32_t to_wire(Duration duration) {
  return static_cast<std::uint32_t>(
      std::clamp<Duration::rep>(duration.count(), 0, std::numeric_limits<std::uint32_t>::max()));
}

// Clamped, so that arithmetic on another member's clock cannot overflow.
WallTime time_from(std::uint64_t millis) {
  return from_millis(static_cast<std::int64_t>(std::min<std::uint64_t>(millis, kYear2200)));
}
Duration span_from(std::int64_t millis) { return Duration{std::clamp(millis, -kYear2200, kYear2200)}; }

Cause cause_from(std::uint32_t code) {
  return code < kCauseLimit ? static_cast<Cause>(code) : Cause::kUnknown;
}

void put(pb::Uuid* out, const Uuid& uuid) {
  out->set_high(uuid.high);
  out->set_low(uuid.low);
}
Uuid get(const pb::Uuid& in) { return {in.high(), in.low()}; }

void put(pb::Version* out, const Version& version) {
  out->set_sequence(number(version.sequence));
  out->set_token(version.token);
}
Version get(const pb::Version& in) { return {Sequence{in.sequence()}, in.token()}; }

void put(pb::Position* out, const Position& position) {
  out->set_index(number(position.index));
  put(out->mutable_version(), position.version);
}
Position get(const pb::Position& in) { return {LogIndex{in.index()}, get(in.version())}; }

void put(pb::Epoch* out, const Epoch& epoch) {
  out->set_number(epoch.number);
  out->set_site(epoch.site);
}
Epoch get(const pb::Epoch& in) {
  return {std::min(in.number(), kMaxEpoch), in.site().substr(0, kMaxSiteNameSize)};
}

void put(pb::Demotion* out, const Demotion& demotion) {
  out->set_to(demotion.to);
  put(out->mutable_epoch(), demotion.epoch);
  put(out->mutable_last(), demotion.last);
}
Demotion get(const pb::Demotion& in) { return {in.to(), get(in.epoch()), get(in.last())}; }

void put(pb::JournalAge* out, const JournalAge& age) {
  put(out->mutable_epoch(), age.epoch);
  out->set_sequence(number(age.sequence));
  out->set_index(number(age.index));
}
JournalAge get(const pb::JournalAge& in) {
  return {get(in.epoch()), Sequence{in.sequence()}, LogIndex{in.index()}};
}

void put(pb::Staged* out, const Staged& staged) {
  out->set_checkpoint_id(staged.checkpoint_id);
  out->set_bytes(staged.bytes);
}
Staged get(const pb::Staged& in) { return {in.checkpoint_id(), in.bytes()}; }

std::optional<Duration> lag_from(bool present, std::uint64_t millis) {
  return present ? std::optional(time_from(millis).time_since_epoch()) : std::nullopt;
}

void put(pb::FollowerReport* out, const FollowerReport& report) {
  out->set_name(report.name);
  put(out->mutable_member_id(), report.member_id.uuid);
  out->set_site(report.site);
  out->set_connected(report.connected);
  out->set_in_sync(report.in_sync);
  out->set_can_take_over(report.can_take_over);
  out->set_lag_entries(report.lag_entries);
  if (report.lag) out->set_lag_ms(report.lag->count());
  out->set_checkpoint_done_bytes(report.checkpoint_done_bytes);
  out->set_checkpoint_total_bytes(report.checkpoint_total_bytes);
}
std::vector<FollowerReport> get(const google::protobuf::RepeatedPtrField<pb::FollowerReport>& all) {
  std::vector<FollowerReport> reports;
  for (int i = 0; i < std::min(all.size(), kMaxReportedFollowers); ++i) {
    const pb::FollowerReport& in = all[i];
    reports.push_back({in.name(),
                       {get(in.member_id())},
                       in.site(),
                       in.connected(),
                       in.in_sync(),
                       in.can_take_over(),
                       in.lag_entries(),
                       lag_from(in.has_lag_ms(), in.lag_ms()),
                       in.checkpoint_done_bytes(),
                       in.checkpoint_total_bytes()});
  }
  return reports;
}

void put(pb::GroupReport* out, const GroupReport& group) {
  out->set_min_copies(static_cast<std::uint32_t>(group.min_copies));
  for (const FollowerReport& backup : group.backups) put(out->add_backups(), backup);
  for (const FollowerReport& standby : group.standbys) put(out->add_standbys(), standby);
  for (const FollowerReport& member : group.away) put(out->add_away(), member);
  out->set_loading(group.loading);
}
GroupReport get(const pb::GroupReport& in) {
  return {in.min_copies(), get(in.backups()), get(in.standbys()), get(in.away()), in.loading()};
}

void put(pb::Activation* out, const Activation& activation) {
  put(out->mutable_version(), activation.version);
  put(out->mutable_member_id(), activation.member_id.uuid);
  out->set_member_name(activation.member_name);
  out->set_time_ms(to_millis(activation.time));
  out->set_cause(static_cast<std::uint32_t>(activation.cause));
  out->set_first_index(number(activation.first_index));
  if (activation.epoch != Epoch{}) put(out->mutable_epoch(), activation.epoch);
}
Activation get(const pb::Activation& in) {
  return {get(in.version()),      {get(in.member_id())},      in.member_name(), time_from(in.time_ms()),
          cause_from(in.cause()), LogIndex{in.first_index()}, get(in.epoch())};
}

void put(pb::ClockReading* out, const ClockReading& reading) {
  out->set_time_ms(to_millis(reading.time));
  if (reading.receiver_ahead_by) out->set_receiver_ahead_by_ms(reading.receiver_ahead_by->count());
}
ClockReading get(const pb::ClockReading& in) {
  ClockReading reading{WallTime{span_from(in.time_ms())}};
  if (in.has_receiver_ahead_by_ms()) reading.receiver_ahead_by = span_from(in.receiver_ahead_by_ms());
  return reading;
}

void put(pb::DiskRoom* out, const DiskRoom& room) {
  out->set_spare_bytes(room.spare_bytes);
  out->set_reserve_bytes(room.reserve_bytes);
  out->set_min_free_bytes(room.min_free_bytes);
}
// Clamped, so that sums of these cannot overflow.
DiskRoom get(const pb::DiskRoom& in) {
  constexpr std::int64_t kMost = std::int64_t{1} << 60;
  return {std::clamp<std::int64_t>(in.spare_bytes(), -kMost, kMost),
          std::min<std::uint64_t>(in.reserve_bytes(), kMost),
          std::min<std::uint64_t>(in.min_free_bytes(), kMost)};
}

template <typename Field>
auto get_if(bool present, const Field& field) {
  return present ? std::optional(get(field)) : std::nullopt;
}

void put(pb::Marks* out, const Marks& marks) {
  put(out->mutable_member_id(), marks.member_id.uuid);
  if (marks.held) put(out->mutable_held(), *marks.held);
  if (marks.pending) put(out->mutable_pending(), *marks.pending);
  out->set_in_group(marks.in_group);
  out->set_rejoined(marks.rejoined);
}
Marks get(const pb::Marks& in) {
  return {{get(in.member_id())},
          get_if(in.has_held(), in.held()),
          get_if(in.has_pending(), in.pending()),
          in.in_group(),
          in.rejoined()};
}

void put(pb::SiteReport* out, const SiteReport& site) {
  out->set_name(site.name);
  if (site.role) out->set_role(static_cast<std::uint32_t>(*site.role));
  put(out->mutable_epoch(), site.epoch);
  if (site.demotion) put(out->mutable_demotion(), *site.demotion);
  if (site.whole_point) put(out->mutable_whole_point(), *site.whole_point);
  out->set_eligible(site.eligible);
  out->set_takes_standby(site.takes_standby);
}
SiteReport get(const pb::SiteReport& in) {
  const bool known = in.role() > 0 && in.role() <= static_cast<std::uint32_t>(SiteRole::kDeposed);
  return {in.name().substr(0, kMaxSiteNameSize),
          known ? std::optional(static_cast<SiteRole>(in.role())) : std::nullopt,
          get(in.epoch()),
          get_if(in.has_demotion(), in.demotion()),
          get_if(in.has_whole_point(), in.whole_point()),
          in.eligible(),
          in.takes_standby()};
}

void put(pb::Frame& frame, const Ask& /*ask*/) { frame.mutable_ask(); }

void put(pb::Frame& frame, const PeerStatus& status) {
  auto* out = frame.mutable_peer_status();
  out->set_process(status.process);
  put(out->mutable_journal_id(), status.journal_id.uuid);
  put(out->mutable_marks(), status.marks);
  out->set_last(number(status.last));
  out->set_primary(status.primary);
  out->set_live(status.live);
  out->set_accepting(status.accepting);
  out->set_follower(status.follower);
  out->set_stalled_ms(to_wire(status.stalled));
  for (const Version& force : status.forces) put(out->add_forces(), force);
  out->set_committed(number(status.committed));
  out->set_feature_level(number(status.feature_level));
  if (!status.site.name.empty()) put(out->mutable_site(), status.site);
  out->set_defers(status.defers);
}
std::optional<Message> get(const pb::PeerStatus& in) {
  if (static_cast<std::size_t>(in.forces_size()) > kMaxHistory) return std::nullopt;
  std::vector<Version> forces;
  for (const pb::Version& force : in.forces()) forces.push_back(get(force));
  return PeerStatus{in.process(),
                    {get(in.journal_id())},
                    get(in.marks()),
                    LogIndex{in.last()},
                    in.primary(),
                    in.live(),
                    in.accepting(),
                    in.follower(),
                    Duration{in.stalled_ms()},
                    std::move(forces),
                    LogIndex{in.committed()},
                    feature_level_from(in.feature_level()),
                    get(in.site()),
                    in.defers()};
}

void put(pb::Frame& frame, const Follow& follow) {
  auto* out = frame.mutable_follow();
  put(out->mutable_journal_id(), follow.state.journal_id.uuid);
  put(out->mutable_marks(), follow.state.marks);
  for (const Activation& activation : follow.state.history) put(out->add_history(), activation);
  out->set_committed(number(follow.state.committed));
  out->set_last(number(follow.state.last));
  if (follow.state.needs) put(out->mutable_needs(), *follow.state.needs);
  out->set_primary(follow.primary);
  out->set_failure_timeout_ms(to_wire(follow.failure_timeout));
  out->set_site(follow.site);
  out->set_standby(follow.standby);
  if (const auto& core = follow.client_addresses.core) out->set_core_address(core->text());
  if (const auto& amqp = follow.client_addresses.amqp) out->set_amqp_address(amqp->text());
  if (follow.staged) put(out->mutable_staged(), *follow.staged);
  if (follow.standby && follow.state.last_write) out->set_last_write_ms(to_millis(*follow.state.last_write));
}
std::optional<Message> get(const pb::Follow& in) {
  Follow follow{{.marks = get(in.marks()),
                 .journal_id = {get(in.journal_id())},
                 .committed = LogIndex{in.committed()},
                 .last = LogIndex{in.last()},
                 .needs = get_if(in.has_needs(), in.needs())},
                in.primary(),
                Duration{in.failure_timeout_ms()},
                in.site().substr(0, kMaxSiteNameSize),
                in.standby(),
                get_if(in.has_staged(), in.staged()),
                {Address::parse(in.core_address()), Address::parse(in.amqp_address())}};
  if (in.has_last_write_ms()) follow.state.last_write = time_from(in.last_write_ms());
  if (in.committed() > in.last() || static_cast<std::size_t>(in.history_size()) > kMaxHistory)
    return std::nullopt;
  std::uint64_t previous = 0;
  for (const pb::Activation& activation : in.history()) {
    if (activation.first_index() <= previous || activation.first_index() > in.last()) return std::nullopt;
    previous = activation.first_index();
    follow.state.history.push_back(get(activation));
  }
  return follow;
}

void put(pb::Frame& frame, const Plan& plan) {
  auto* out = frame.mutable_plan();
  put(out->mutable_journal_id(), plan.journal_id.uuid);
  put(out->mutable_version(), plan.version);
  out->set_prefix(number(plan.prefix));
  out->set_checkpoint_bytes(plan.checkpoint_bytes);
  out->set_loses_committed(plan.loses_committed);
  if (plan.epoch != Epoch{}) put(out->mutable_epoch(), plan.epoch);
  if (plan.checkpoint_bytes > 0) put(out->mutable_resumes(), plan.resumes);
}
Plan get(const pb::Plan& in) {
  return {{get(in.journal_id())}, get(in.version()), LogIndex{in.prefix()}, in.checkpoint_bytes(),
          in.loses_committed(),   get(in.epoch()),   get(in.resumes())};
}

void put(pb::Frame& frame, const Chunk& chunk) { frame.set_chunk(chunk.bytes); }

// What goes before an entry's changes in an Append.
std::string entry_head(const Entry& entry) {
  pb::Entry out;
  out.set_time_ms(to_millis(entry.time));
  if (entry.opens) put(out.mutable_opens(), *entry.opens);
  const std::size_t changes_bytes = entry.changes.bytes().size();
  std::string fields = out.SerializeAsString();
  if (changes_bytes > 0) put_field_head(fields, pb::Entry::kChangesFieldNumber, changes_bytes);
  std::string head;
  put_field_head(head, pb::Append::kEntriesFieldNumber, fields.size() + changes_bytes);
  return head.append(fields);
}

std::string fields_before_entries(const Append& append) {
  pb::Append out;
  out.set_first(number(append.first));
  return out.SerializeAsString();
}

std::string fields_after_entries(const Append& append) {
  pb::Append out;
  out.set_committed(number(append.committed));
  out.set_last(number(append.last));
  if (append.needs) put(out.mutable_needs(), *append.needs);
  out.set_stalled_ms(to_wire(append.stalled));
  out.set_failure_timeout_ms(to_wire(append.failure_timeout));
  out.set_has_lock(append.has_lock);
  if (append.clock) put(out.mutable_clock(), *append.clock);
  if (append.group) put(out.mutable_group(), *append.group);
  if (append.lag) out.set_lag_ms(append.lag->count());
  return out.SerializeAsString();
}

// `encoded` is a part of `frame`. Null if it is malformed.
EntryPtr decode_entry(const Buffer& frame, std::string_view encoded) {
  const auto split = split_off_field(encoded, pb::Entry::kChangesFieldNumber);
  pb::Entry in;
  if (!split || split->values.size() > 1 || !in.ParseFromString(split->rest)) return nullptr;
  std::optional<Changes> changes = Changes();
  for (const std::string_view bytes : split->values)
    changes = Changes::parse(frame.substr(bytes.data() - frame.view().data(), bytes.size()));
  if (!changes) return nullptr;
  return std::make_shared<const Entry>(
      Entry{time_from(in.time_ms()), get_if(in.has_opens(), in.opens()), std::move(*changes)});
}

void put(pb::Frame& frame, const Grant& grant) {
  put(frame.mutable_grant()->mutable_version(), grant.version);
  frame.mutable_grant()->set_index(number(grant.index));
}

void put(pb::Frame& frame, const Ack& ack) {
  auto* out = frame.mutable_ack();
  if (ack.synced) out->set_synced(number(*ack.synced));
  out->set_staged_bytes(ack.staged_bytes);
  out->set_in_sync(ack.in_sync);
  out->set_can_take_over(ack.fitness.can_take_over);
  out->set_hindrance(ack.fitness.hindrance);
  out->set_stalled_ms(to_wire(ack.stalled));
  out->set_unheard_ms(to_wire(ack.unheard));
  if (ack.clock) put(out->mutable_clock(), *ack.clock);
  if (ack.room) put(out->mutable_room(), *ack.room);
  out->set_whole(number(ack.whole));
}
Ack get(const pb::Ack& in) {
  return {in.has_synced() ? std::optional(LogIndex{in.synced()}) : std::nullopt,
          in.staged_bytes(),
          in.in_sync(),
          {in.can_take_over(), in.hindrance().substr(0, kMaxHindranceSize)},
          Duration{in.stalled_ms()},
          Duration{in.unheard_ms()},
          get_if(in.has_clock(), in.clock()),
          get_if(in.has_room(), in.room()),
          LogIndex{in.whole()}};
}

void put(pb::Frame& frame, const TakeOver& take_over) {
  frame.set_take_over_cause(static_cast<std::uint32_t>(take_over.cause));
}

void put(pb::Frame& frame, const Goodbye& goodbye) { frame.set_goodbye_reason(goodbye.reason); }

void put(pb::Frame& frame, const Successor& successor) { frame.set_successor(successor.name); }

void put(pb::Frame& frame, const SiteRequest& request) {
  auto* out = frame.mutable_site_request();
  out->set_kind(static_cast<std::uint32_t>(request.kind));
  out->set_site(request.site);
  put(out->mutable_epoch(), request.epoch);
  out->set_lossless(request.lossless);
}
std::optional<Message> get(const pb::SiteRequest& in) {
  if (in.kind() == 0 || in.kind() > static_cast<std::uint32_t>(SiteRequest::Kind::kPrepare))
    return std::nullopt;
  return SiteRequest{static_cast<SiteRequest::Kind>(in.kind()), in.site().substr(0, kMaxSiteNameSize),
                     get(in.epoch()), in.lossless()};
}

void put(pb::Frame& frame, const SiteReply& reply) {
  frame.mutable_site_reply()->set_error(reply.error);
  frame.mutable_site_reply()->set_note(reply.note);
  frame.mutable_site_reply()->set_changed(reply.changed);
  frame.mutable_site_reply()->set_lossless(reply.lossless);
}
SiteReply get(const pb::SiteReply& in) {
  return {in.error().substr(0, kMaxHindranceSize), in.note().substr(0, kMaxHindranceSize), in.changed(),
          in.lossless()};
}

void put(pb::Frame& frame, const Demotion& demotion) { put(frame.mutable_demotion(), demotion); }

std::optional<Message> get(pb::Frame& in) {
  switch (in.message_case()) {
    case pb::Frame::kAsk:
      return Ask{};
    case pb::Frame::kPeerStatus:
      return get(in.peer_status());
    case pb::Frame::kFollow:
      return get(in.follow());
    case pb::Frame::kPlan:
      return get(in.plan());
    case pb::Frame::kChunk:
      return Chunk{std::move(*in.mutable_chunk())};
    case pb::Frame::kGrant:
      return Grant{get(in.grant().version()), LogIndex{in.grant().index()}};
    case pb::Frame::kAck:
      return get(in.ack());
    case pb::Frame::kTakeOverCause:
      return TakeOver{cause_from(in.take_over_cause())};
    case pb::Frame::kGoodbyeReason:
      return Goodbye{in.goodbye_reason()};
    case pb::Frame::kSuccessor:
      return Successor{in.successor()};
    case pb::Frame::kSiteRequest:
      return get(in.site_request());
    case pb::Frame::kSiteReply:
      return get(in.site_reply());
    case pb::Frame::kDemotion:
      return get(in.demotion());
    case pb::Frame::kCompressed:  // Inside another.
    case pb::Frame::kAppend:      // Behind other fields, where no member puts it.
    case pb::Frame::MESSAGE_NOT_SET:
      break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Buffer> encode_append(const Append& append) {
  const std::string before = fields_before_entries(append);
  const std::string after = fields_after_entries(append);
  std::vector<std::string> heads;
  heads.reserve(append.entries.size());
  std::size_t size = before.size() + after.size();
  for (const EntryPtr& entry : append.entries)
    size += heads.emplace_back(entry_head(*entry)).size() + entry->changes.bytes().size();

  std::vector<Buffer> pieces;
  std::string copied;
  copied.reserve(std::min(size + sizeof(std::uint64_t), kSmallestSharedEntry));
  put_field_head(copied, pb::Frame::kAppendFieldNumber, size);
  copied.append(before);
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const EntryPtr& entry = append.entries[i];
    copied.append(heads[i]);
    if (entry->changes.bytes().size() < kSmallestSharedEntry) {
      entry->changes.bytes().append_to(copied);
    } else {
      pieces.emplace_back(std::exchange(copied, {}));
      entry->changes.bytes().for_each_piece(
          [&](std::string_view piece) { pieces.emplace_back(entry, piece); });
    }
  }
  pieces.emplace_back(std::move(copied.append(after)));
  return pieces;
}

bool is_append(std::string_view frame) { return starts_with_field(frame, pb::Frame::kAppendFieldNumber); }

std::optional<Message> decode_append(const Buffer& frame) {
  const auto outer = split_off_field(frame, pb::Frame::kAppendFieldNumber);
  if (!outer || outer->values.size() != 1) return std::nullopt;
  const auto split = split_off_field(outer->values.front(), pb::Append::kEntriesFieldNumber);
  pb::Append in;
  if (!split || !in.ParseFromString(split->rest)) return std::nullopt;
  Append append{LogIndex{in.first()},
                {},
                LogIndex{in.committed()},
                LogIndex{in.last()},
                get_if(in.has_needs(), in.needs()),
                Duration{in.stalled_ms()},
                Duration{in.failure_timeout_ms()},
                in.has_lock(),
                get_if(in.has_clock(), in.clock()),
                get_if(in.has_group(), in.group()),
                lag_from(in.has_lag_ms(), in.lag_ms())};
  for (const std::string_view encoded : split->values) {
    if (!append.entries.emplace_back(decode_entry(frame, encoded))) return std::nullopt;
  }
  return append;
}

std::string encode(const Message& message) {
  return std::visit(
      [](const auto& alternative) {
        if constexpr (std::is_same_v<decltype(alternative), const Append&>) {
          std::string joined;
          for (const Buffer& piece : encode_append(alternative)) joined.append(piece.view());
          return joined;
        } else {
          pb::Frame frame;
          put(frame, alternative);
          return frame.SerializeAsString();
        }
      },
      message);
}

std::optional<Message> decode(std::string_view frame) {
  if (is_append(frame)) return decode_append(std::string(frame));
  pb::Frame in;
  if (!in.ParseFromArray(frame.data(), static_cast<int>(frame.size()))) return std::nullopt;
  if (!in.has_compressed()) return get(in);
  auto inner = decompress(in.compressed());
  if (inner && is_append(*inner)) return decode_append(std::move(*inner));
  return inner && in.ParseFromString(*inner) ? get(in) : std::nullopt;
}

std::string compressed(std::string frame) {
  const std::string bytes = compress(frame);
  std::string head;
  put_field_head(head, pb::Frame::kCompressedFieldNumber, bytes.size());
  return head.size() + bytes.size() < frame.size() ? head + bytes : std::move(frame);
}

}  // namespace baton::message
