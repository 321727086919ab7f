#include "broker/admin/queue_requests.h"

#include <nlohmann/json.hpp>

#include "base/parse.h"
#include "broker/message/address.h"

namespace baton::admin {

queues::QueueStatus named_queue(const queues::Queues& queues, const Request& request) {
  const std::string name = request.required("name");
  if (auto queue = queues.find(name)) return std::move(*queue);
  throw Refused(Refused::Why::kNotFound, "there is no queue \"{}\"{}", name,
                did_you_mean(name, queues.administration().names_around(name)));
}

bool has_right(const Request& request, config::Right right, std::string_view address) {
  return request.allows(right, address) || request.allows(config::Right::kAdminister, address);
}

void require_right(const Request& request, config::Right right, std::string_view address) {
  if (has_right(request, right, address)) return;
  throw Refused(Refused::Why::kForbidden, "you may not {} \"{}\"", config::verb_of(right), address);
}

void require_right_to_fill(const queues::Queues& queues, const Request& request, const std::string& name) {
  const auto queue = queues.find(name);
  require_right(request, config::Right::kSend, queue ? queue->address : split_name(name).address);
}

std::string permitted_queue(const queues::Queues& queues, const Request& request, config::Right right) {
  const auto queue = named_queue(queues, request);
  require_right(request, right, queue.address);
  return queue.name;
}

queues::Selection selection_in(const Request& request) {
  queues::Selection selection{request.text("selector").value_or("")};
  // An empty selector is more likely an unset variable in a script than a wish to purge or move everything.
  if (request.has("selector") && trimmed(selection.selector).empty())
    throw UsageError("the selector is empty; leave it out to take every message");
  selection.limit = request.number("limit").value_or(selection.limit);
  if (selection.limit == 0) throw UsageError("limit must be at least 1");
  return selection;
}

queues::Administration::Count answer_count(const Reply& reply, const std::string& name, const char* field) {
  return [reply, name, field](std::uint64_t messages) { reply.ok({{"name", name}, {field, messages}}); };
}

}  // namespace baton::admin
