#include "broker/queues/restore.h"

#include <map>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "broker/queues/format_check.h"
#include "broker/queues/rules.h"

namespace baton::queues {
namespace {

template <typename Value>
Value intact(std::optional<Value> value, const Row& row) {
  if (!value) throw Error("the journal's row {} about its queues is damaged", printable(row.key));
  return std::move(*value);
}

class Restorer {
 public:
  explicit Restorer(Components& components)
      : rules_(components),
        context_(components.context),
        catalog_(components.catalog),
        addresses_(components.addresses),
        prepared_(components.prepared) {}

  // The row must outlive this object.
  void read(const Row& row) {
    switch (static_cast<StateRow>(row.key.at(1))) {
      case StateRow::kHeader:
        context_.batcher.restore(read_header(row.value));
        break;
      case StateRow::kCollected:
        first_uncollected_ = ByteReader(row.value).varint();
        break;
      case StateRow::kDefinition:
        definitions_.push_back(intact(decode_definition(last_number(row.key), row.value), row));
        break;
      case StateRow::kFailures:
        delivery_states_.push_back(&row);
        break;
      case StateRow::kPolicy:
        rules_.restore_policy(row.key.substr(2), intact(decode_policy(row.value), row));
        break;
      case StateRow::kDivert:
        rules_.restore_divert(row.key.substr(2), intact(decode_divert(row.value), row));
        break;
      case StateRow::kLastValues:
        last_values_[last_number(row.key)] = row.value;
        break;
      case StateRow::kDeduplicated:
        context_.duplicates.restore(row.key.substr(2));
        break;
      case StateRow::kDroppedSchedule:
        dropped_schedules_.push_back(&row);
        break;
      case StateRow::kPrepared:
        prepared_.add(intact(decode_prepared(last_number(row.key), row.value), row));
        break;
      case StateRow::kLooseParts:
        loose_parts_.push_back(&row);
        break;
      case StateRow::kTally:
        tallies_[last_number(row.key)] = intact(decode_tally(row.value), row);
        break;
      default:
        break;
    }
  }

  void build_catalog() {
    for (Definition& definition : definitions_) {
      if (definition.kind == QueueKind::kQueue && is_temporary(definition.name))
        addresses_.note_taken_away(definition.name);
      if (definition.kind == QueueKind::kTopic) {
        if (definition.temporary) topics_to_remove_.push_back(definition.name);
        catalog_.add_topic(std::move(definition));
        continue;
      }
      const Tally& tally = tallies_[definition.id];
      Queue& queue = catalog_.add(std::move(definition), tally);
      if (queue.definition().temporary || queue.definition().deleted) queues_to_remove_.push_back(&queue);
    }
    for (const Row* row : delivery_states_) {
      ByteReader key(std::string_view(row->key).substr(2));
      if (Queue* queue = catalog_.find(key.fixed<std::uint64_t>()))
        queue->failures().restore({key.fixed<std::uint8_t>(), key.fixed<std::uint64_t>()},
                                  decode_delivery_state(row->value));
    }
  }

  // What a prepared transaction acknowledges must reach no consumer until that is decided.
  void hold_prepared() {
    for (const auto& [xid, row] : prepared_.by_xid()) {
      for (const auto& [receipt, held] : row.acknowledgements) {
        Queue* queue = catalog_.find(receipt.queue_id);
        if (queue == nullptr || queue->definition().deleted) continue;
        const auto subqueue = queue->subqueues().find(receipt.subqueue);
        if (subqueue == queue->subqueues().end() || subqueue->second.available() == 0 ||
            subqueue->second.held().find(receipt.sequence) != nullptr) {
          throw Error("the journal's prepared transaction {} is damaged: '{}' lacks a message that it holds",
                      xid, queue->definition().name);
        }
        subqueue->second.take_available(receipt.sequence, held);
      }
    }
  }

  void resume_removals() {
    for (Queue* queue : queues_to_remove_) {
      queue->resume_trimming(last_values_[queue->definition().id]);
      if (queue->definition().deleted) {
        catalog_.finish_removal(*queue);
      } else {
        catalog_.remove(*queue);
      }
    }
    for (const std::string& name : topics_to_remove_) catalog_.remove_topic(name);
    for (const Row* row : dropped_schedules_)
      context_.dropped_schedules.add(last_number(row->key), row->value);
    for (const Row* row : loose_parts_)
      context_.parts.remove(last_number(row->key), ByteReader(row->value).varint());
    context_.bodies.start(first_uncollected_);
    for (const auto& [name, queue] : catalog_.queues())
      queue->resume_trimming(last_values_[queue->definition().id]);
  }

 private:
  Rules rules_;
  Context& context_;
  Catalog& catalog_;
  Addresses& addresses_;
  PreparedRows& prepared_;
  std::vector<Definition> definitions_;
  std::map<std::uint64_t, Tally> tallies_;
  std::map<std::uint64_t, std::optional<std::string_view>> last_values_;
  std::vector<const Row*> delivery_states_;
  std::vector<const Row*> dropped_schedules_;
  std::vector<const Row*> loose_parts_;
  std::uint64_t first_uncollected_ = 0;
  std::vector<Queue*> queues_to_remove_;
  std::vector<std::string> topics_to_remove_;
};

}  // namespace

void restore(const std::vector<Row>& rows, Components& components) {
  Restorer restorer(components);
  for (const Row& row : rows) restorer.read(row);
  restorer.build_catalog();
  restorer.hold_prepared();
  restorer.resume_removals();
  if (const MemoryQuota& quota = components.context.definitions_quota; !quota.has_room()) {
    log::warning(
        "The queues, topics and selectors take about {}, which is over an eighth of limits.max_memory. "
        "They are served, but no more can be created",
        format_bytes(quota.used()));
  }
}

}  // namespace baton::queues
