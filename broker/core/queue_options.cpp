#include "broker/core/queue_options.h"

#include <array>
#include <string_view>

#include "broker/core/headers.h"

namespace baton::core {
namespace {

enum class OptionType { kFlag, kInt, kLong, kText };

struct Option {
  std::string_view name;
  OptionType type;
};

constexpr Option kMaxConsumers{"max-consumers", OptionType::kInt};
constexpr Option kPurge{"purge-on-no-consumers", OptionType::kFlag};
// In their order in the packet. Each may be null.
constexpr std::array kFurtherOptions{
    Option{"exclusive", OptionType::kFlag},
    Option{"last-value", OptionType::kFlag},
    Option{"last-value-key", OptionType::kText},
    Option{"non-destructive", OptionType::kFlag},
    Option{"consumers-before-dispatch", OptionType::kInt},
    Option{"delay-before-dispatch", OptionType::kLong},
    Option{"group-rebalance", OptionType::kFlag},
    Option{"group-buckets", OptionType::kInt},
    Option{"auto-delete", OptionType::kFlag},
    Option{"auto-delete-delay", OptionType::kLong},
    Option{"auto-delete-message-count", OptionType::kLong},
    Option{"group-first-key", OptionType::kText},
    Option{"ring-size", OptionType::kLong},
    Option{"enabled", OptionType::kFlag},
    Option{"group-rebalance-pause-dispatch", OptionType::kFlag},
};

std::string read_value(Reader& in, OptionType type) {
  if (type == OptionType::kFlag) return in.flag() ? "true" : "false";
  if (type == OptionType::kText) return in.simple_string();
  return std::to_string(type == OptionType::kInt ? in.i32() : in.i64());
}

void read_option(Reader& in, const Option& option, NewQueue& queue) {
  queue.options.emplace_back(option.name, read_value(in, option.type));
}

void read_nullable(Reader& in, const Option& option, NewQueue& queue) {
  if (!in.empty() && in.flag()) read_option(in, option, queue);
}

NewQueue read_names(Reader& in) {
  NewQueue queue{in.simple_string(), in.simple_string(), in.simple_string_or_null()};
  queue.durable = in.flag();
  return queue;
}

}  // namespace

NewQueue NewQueue::read(Reader& in) {
  NewQueue queue = read_names(in);
  queue.temporary = in.flag();
  queue.request.wants_reply = in.flag();
  in.flag();  // Whether the client creates it unasked.
  queue.kind = kind_of_routing(in.i8());
  for (const Option& option : {kMaxConsumers, kPurge}) read_option(in, option, queue);
  for (const Option& option : kFurtherOptions) read_nullable(in, option, queue);
  return queue;
}

NewQueue NewQueue::read_shared(Reader& in) {
  NewQueue queue = read_names(in);
  queue.shared = true;
  queue.kind = kind_of_routing(in.i8());
  queue.request.wants_reply = in.flag();
  for (const Option& option : {kMaxConsumers, kPurge}) read_nullable(in, option, queue);
  for (const Option& option : kFurtherOptions) read_nullable(in, option, queue);
  return queue;
}

}  // namespace baton::core
