#include "broker/core/management.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/parse.h"
#include "broker/core/from_amqp.h"
#include "broker/message/sections.h"

namespace baton::core {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxArgumentBytes = 4 * kKiB;
constexpr std::int64_t kMaxRows = 2000;

std::string json_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

using Row = std::array<std::pair<std::string_view, std::string>, 10>;

Row row_of(const queues::QueueStatus& queue) {
  using std::to_string;
  return {{{"name", std::string(shown_address(queue.name))},
           {"address", std::string(shown_address(queue.address))},
           {"consumerCount", to_string(queue.consumers)},
           {"messageCount", to_string(queue.depth)},
           {"messagesAdded", to_string(queue.counters.added)},
           {"deliveringCount", to_string(queue.in_flight)},
           {"messagesAcked", to_string(queue.counters.acknowledged)},
           {"scheduledCount", to_string(queue.scheduled)},
           {"routingType", queue.kind == queues::QueueKind::kQueue ? "ANYCAST" : "MULTICAST"},
           {"internalQueue", "false"}}};
}

// Picks rows by one field, which may be written as in a row or as MESSAGE_COUNT.
class RowFilter {
 public:
  explicit RowFilter(const Json& filter)
      : field_(lower_case(filter.value("field", ""))),
        operation_(filter.value("operation", "")),
        value_(filter.value("value", "")) {
    std::erase(field_, '_');
    if (field_ == "internal") field_ = "internalqueue";
    const Row names = row_of({});
    column_ = std::ranges::find(names, field_, [](const auto& cell) { return lower_case(cell.first); }) -
              names.begin();
    if (!field_.empty() && column_ == names.size())
      throw Error("a filter on the field '{}' is not supported", field_);
  }

  [[nodiscard]] bool picks(const Row& row) const {
    if (field_.empty()) return true;
    const std::string& cell = row.at(column_).second;
    if (operation_ == "EQUALS" || operation_ == "NOT_EQUALS")
      return (cell == value_) == (operation_ == "EQUALS");
    if (operation_ == "CONTAINS" || operation_ == "NOT_CONTAINS")
      return (cell.find(value_) != std::string::npos) == (operation_ == "CONTAINS");
    if (operation_ == "GREATER_THAN") return number_in(cell) > number_in(value_);
    if (operation_ == "LESS_THAN") return number_in(cell) < number_in(value_);
    throw Error("the filter operation '{}' is not supported", operation_);
  }

 private:
  static std::int64_t number_in(std::string_view text) {
    std::int64_t number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ptr != text.end())
      throw Error("'{}' is not a number", text);
    return number;
  }

  std::string field_;
  std::string operation_;
  std::string value_;
  std::size_t column_ = 0;
};

// The arguments are a filter as JSON text, a page from 1, and the rows on a page.
Json list_queues(Peer& peer, const Json& arguments) {
  const auto filter_text = arguments.at(0).get<std::string>();
  const RowFilter filter(filter_text.empty() ? Json::object() : Json::parse(filter_text));
  const auto asked_rows = arguments.at(2).get<std::int64_t>();
  const std::int64_t rows = asked_rows < 0 ? kMaxRows : std::min(asked_rows, kMaxRows);
  const std::int64_t first = (std::max(arguments.at(1).get<std::int32_t>(), 1) - 1) * rows;
  Json data = Json::array();
  std::int64_t count = 0;
  for (const queues::QueueStatus& queue : peer.client.destinations().list()) {
    const Row row = row_of(queue);
    if (!filter.picks(row)) continue;
    ++count;
    if (count <= first || count > first + rows) continue;
    Json& cells = data.emplace_back();
    for (const auto& [column, cell] : row) cells[std::string(column)] = cell;
  }
  return json_text({{"count", count}, {"data", std::move(data)}});
}

Json list_topology(const Topology& topology) {
  Json nodes = Json::array();
  if (const auto& live = topology.live()) {
    Json& node = nodes.emplace_back(Json{
        {"nodeID", topology.node_id()}, {"live", live->address.text()}, {"primary", live->address.text()}});
    if (const auto& backup = topology.backup()) node["backup"] = backup->address.text();
  }
  return json_text(nodes);
}

std::optional<Json> ask_broker(Peer& peer, std::string_view call, const Json& arguments) {
  if (call == "listQueues") return list_queues(peer, arguments);
  if (call == "listNetworkTopology") return list_topology(peer.shared.topology);
  if (call == "NodeID") return peer.shared.topology.node_id();
  if (call == "Started") return true;
  const MemoryBudget& memory = peer.client.memory();
  if (call == "AddressMemoryUsagePercentage") return 100 * memory.used() / memory.limit();
  const DiskSpace disk = peer.shared.host.disk_space();
  const auto in_use_with = [&](std::uint64_t free) {
    return 1 - std::min(1.0, static_cast<double>(free) /
                                 static_cast<double>(std::max<std::uint64_t>(disk.capacity_bytes, 1)));
  };
  if (call == "DiskStoreUsage") return in_use_with(disk.free_bytes);
  if (call == "MaxDiskUsage")
    return static_cast<int>(100 * in_use_with(peer.client.clients().limits().min_free_disk));
  return std::nullopt;
}

Json ask(Peer& peer, std::string_view resource, std::string_view call, std::string_view arguments) {
  constexpr std::string_view kQueue = "queue.";
  if (arguments.size() > kMaxArgumentBytes)
    throw Error("the arguments have more than {} bytes", kMaxArgumentBytes);
  // An attribute can be read with its getter too.
  for (const std::string_view getter : {"get", "is"})
    if (call.starts_with(getter)) call.remove_prefix(getter.size());
  if (resource == "broker") {
    if (auto result = ask_broker(peer, call, arguments.empty() ? Json::array() : Json::parse(arguments)))
      return *result;
  } else if (resource.starts_with(kQueue) && call == "Paused") {
    const std::string_view name = resource.substr(kQueue.size());
    const auto queue = peer.names.find_queue(name);
    if (!queue || !peer.client.destinations().may_see(queue->address))
      throw Error("there is no queue '{:.200}' that user '{}' has a right to", name, peer.client.user());
    return queue->paused;
  }
  throw Error(
      "the management call {:.100} on {:.200} is not supported: use the `baton` command or its HTTP API",
      call, resource);
}

}  // namespace

std::string management_reply(Peer& peer, std::string_view request) {
  namespace encode = amqp::encode;
  const amqp::Sections sections(request);
  const auto fields = fields_of<amqp::property::kCorrelationId + 1>(sections.properties);
  const amqp::Value& reply_to = fields[amqp::property::kReplyTo];
  if (reply_to.null())
    throw Refused(Refused::Why::kUnsupported, "a management call without a reply address is not supported");
  const auto property = [&](std::string_view key) {
    return lookup(sections.application_properties, key).text();
  };
  const std::string_view operation = property("_AMQ_OperationName");

  Json result;
  bool succeeded = false;
  try {
    result =
        ask(peer, property("_AMQ_ResourceName"), operation.empty() ? property("_AMQ_Attribute") : operation,
            sections.body.type() == amqp::Type::kString ? sections.body.text() : "");
    succeeded = true;
  } catch (const Error& error) {
    result = error.what();
  } catch (const Json::exception& error) {
    result = fmt::format("the arguments are not what the call takes: {}", error.what());
  }
  if (!succeeded) peer.log_refusal("a management call", result.get<std::string>());

  const amqp::Value& correlation = fields.back().null() ? fields.front() : fields.back();
  return encode::described(amqp::Descriptor::kProperties,
                           encode::list({encode::kNull, encode::kNull, reply_to.encoded(), encode::kNull,
                                         encode::kNull, correlation.encoded()})) +
         encode::described(
             amqp::Descriptor::kApplicationProperties,
             encode::map(
                 encode::string("_AMQ_OperationSucceeded").append(succeeded ? encode::kTrue : encode::kFalse),
                 2)) +
         encode::described(amqp::Descriptor::kValue, encode::string(json_text(Json::array({result}))));
}

}  // namespace baton::core
