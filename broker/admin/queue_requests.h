#pragma once

#include <string>
#include <string_view>

#include "broker/admin/request.h"
#include "broker/queues/queues.h"

// What the routes for queues and for their messages have in common. These throw Refused or a UsageError.
namespace baton::admin {

// The queue that the path names.
queues::QueueStatus named_queue(const queues::Queues& queues, const Request& request);
// Its name, if the user has that right to it.
std::string permitted_queue(const queues::Queues& queues, const Request& request,
                            config::Right right = config::Right::kAdminister);

// Rights are checked on the address, which for a subscription is its topic. The right to administer includes
// the rights to send and to receive.
bool has_right(const Request& request, config::Right right, std::string_view address);
void require_right(const Request& request, config::Right right, std::string_view address);
void require_right_to_fill(const queues::Queues& queues, const Request& request, const std::string& name);

queues::Selection selection_in(const Request& request);
// Answers with the name, and the count in `field`.
queues::Administration::Count answer_count(const Reply& reply, const std::string& name, const char* field);

}  // namespace baton::admin
