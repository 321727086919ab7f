#include "tests/sim/sender.h"

namespace baton::sim {

MessageId Sender::make_message() {
  const MessageMix& mix = options_.mix;
  World& dice = world();
  Fields fields{.body_bytes = 1 + dice.below(dice.chance(mix.large) ? 44 * kKiB : 100),
                .has_duplicate_id = options_.style != Style::kOnce};
  if (dice.chance(mix.other_priority)) fields.priority = dice.one_of<std::uint8_t>({0, 9});
  if (dice.chance(mix.grouped)) fields.group = fmt::format("group {}", dice.below(4));
  if (dice.chance(mix.scheduled)) fields.due_at = dice.wall_time() + Duration(1 + dice.below(4000));
  if (dice.chance(mix.expiring)) fields.expires_at = dice.wall_time() + Duration(1 + dice.below(2000));
  return ledger().add_message(site(), options_.addresses[dice.below(options_.addresses.size())], number_,
                              fields);
}

void Sender::on_connected(Connection& connection) {
  committing_ = false;
  if (options_.style == Style::kOnce) unanswered_.clear();
  if (options_.style != Style::kDuplicateIds) return;
  for (const MessageId id : unanswered_) send(connection, id);
}

void Sender::send(Connection& connection, MessageId id) {
  connection.send(id, options_.kind, while_connected([this, id] { std::erase(unanswered_, id); }));
}

void Sender::act(Connection& connection) {
  if (options_.style == Style::kTransactions) return transact(connection);
  if (phase() >= Phase::kDraining || unanswered_.size() >= kMaxUnanswered) return;
  send(connection, unanswered_.emplace_back(make_message()));
  // As a client does whose own timeout is too short. The second answer too must wait for the commit.
  if (options_.style == Style::kDuplicateIds && world().chance(5)) send(connection, unanswered_.back());
}

void Sender::transact(Connection& connection) {
  const bool fresh = unanswered_.empty();
  if (committing_ || (fresh && phase() >= Phase::kDraining)) return;
  for (auto count = fresh ? 1 + world().below(4) : 0; count > 0; --count)
    unanswered_.push_back(make_message());
  const std::vector<MessageId> sends(unanswered_.begin(), unanswered_.end());
  if (fresh) ledger().add_transaction(sends, {});

  connection.begin();
  for (const MessageId id : sends) connection.send(id, options_.kind);
  if (fresh && world().chance(10)) {
    unanswered_.clear();
    return connection.roll_back(sends);
  }
  committing_ = true;
  connection.commit(sends, while_connected([this](bool stored) {
                      committing_ = false;
                      if (stored) unanswered_.clear();
                    }));
}

}  // namespace baton::sim
