#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "journal/journal_state.h"
#include "replication/gateway/branch.h"
#include "replication/gateway/gateway.pb.h"

namespace baton::gateway {

// The first release refuses a sender with its own journal ID in exactly these words.
inline constexpr std::string_view kSameJournal =
    "both ends have the same journal; a gateway must lead to another site";

// A receiver's refusal contains these words if it may have forgotten the branch's marks.
inline constexpr std::string_view kForgottenBranch = "cannot tell whether it has messages as old as these";

// Returns an empty frame if `bytes` does not parse.
inline wire::Frame parse_frame(std::string_view bytes) {
  wire::Frame frame;
  if (!frame.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) frame.Clear();
  return frame;
}

inline std::string heartbeat_frame() {
  wire::Frame frame;
  frame.mutable_heartbeat();
  return frame.SerializeAsString();
}

inline void write_position(const Position& position, wire::Position& out) {
  out.set_index(number(position.index));
  out.set_sequence(number(position.version.sequence));
  out.set_token(position.version.token);
}

// Reads the `position` field of any protobuf message that has one.
std::optional<Position> read_position(const auto& message) {
  if (!message.has_position()) return std::nullopt;
  const wire::Position& in = message.position();
  return Position{LogIndex{in.index()}, {Sequence{in.sequence()}, in.token()}};
}

inline void write_branch(const Branch& branch, wire::Branch& out) {
  out.set_id(branch.id.text());
  out.set_first(branch.first);
  if (branch.journal_id) out.set_journal_id(branch.journal_id->text());
  out.set_began_millis(to_millis(branch.began));
  out.set_may_repeat(branch.may_repeat);
  out.set_fingerprint(branch.fingerprint);
  if (!branch.adoption) return;
  out.set_adopting_journal_id(branch.adoption->journal_id.text());
  out.set_adoption_tag(branch.adoption->tag);
}

inline std::optional<Branch> read_branch(const wire::Branch& in) {
  const auto id = BranchId::parse(in.id());
  const auto journal_id = JournalId::parse(in.journal_id());
  if (!id || (!journal_id && !in.journal_id().empty())) return std::nullopt;
  Branch branch{
      *id, in.first(), journal_id, from_millis(in.began_millis()), in.may_repeat(), in.fingerprint()};
  if (in.adopting_journal_id().empty()) return branch;
  const auto adopting = JournalId::parse(in.adopting_journal_id());
  if (!adopting || journal_id) return std::nullopt;
  branch.adoption = Adoption{*adopting, in.adoption_tag()};
  return branch;
}

}  // namespace baton::gateway
