#include <utility>

#include "base/text.h"
#include "broker/queues/catalog.h"
#include "broker/queues/format_check.h"

// How the catalog is rebuilt from the journal's rows.
namespace baton::queues {
namespace {

template <typename Value>
Value intact(std::optional<Value> value, const Row& row) {
  if (!value) throw Error("the journal's row {} about its queues is damaged", printable(row.key));
  return std::move(*value);
}

}  // namespace

void Catalog::restore(const std::vector<Row>& rows) {
  std::map<std::uint64_t, Tally> tallies;
  std::vector<Definition> definitions;
  std::vector<const Row*> failures;
  std::uint64_t first_uncollected = 0;
  for (const Row& row : rows) {
    ByteReader value(row.value);
    switch (static_cast<StateRow>(row.key.at(1))) {
      case StateRow::kHeader:
        context_.batcher.restore(read_header(row.value));
        break;
      case StateRow::kCollected:
        first_uncollected = value.varint();
        break;
      case StateRow::kDefinition:
        definitions.push_back(intact(decode_definition(last_number(row.key), row.value), row));
        break;
      case StateRow::kFailures:
        failures.push_back(&row);
        break;
      case StateRow::kDeduplicated:
        context_.duplicates.restore(row.key.substr(2));
        break;
      case StateRow::kTally:
        tallies[last_number(row.key)] = intact(decode_tally(row.value), row);
        break;
      default:
        break;
    }
  }

  std::vector<Queue*> leftovers;
  std::vector<std::string> leftover_topics;
  for (Definition& definition : definitions) {
    if (definition.kind == QueueKind::kTopic) {
      if (definition.temporary) leftover_topics.push_back(definition.name);
      topics_[definition.name] = definition;
      continue;
    }
    const Tally& tally = tallies[definition.id];
    Queue& queue = add(std::move(definition), tally);
    if (queue.definition().temporary || queue.definition().deleted) leftovers.push_back(&queue);
  }
  for (const Row* row : failures) {
    ByteReader key(std::string_view(row->key).substr(2));
    if (Queue* queue = find(key.fixed<std::uint64_t>()))
      queue->restore_failures({key.fixed<std::uint8_t>(), key.fixed<std::uint64_t>()},
                              static_cast<std::uint32_t>(ByteReader(row->value).varint()));
  }
  for (Queue* queue : leftovers) queue->definition().deleted ? dismantle(*queue) : void(remove(*queue));
  for (const std::string& name : leftover_topics) remove_topic(name);
  context_.bodies.start(first_uncollected);
}

}  // namespace baton::queues
