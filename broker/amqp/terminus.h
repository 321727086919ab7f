#pragma once

#include <proton/terminus.h>

#include <array>
#include <string>
#include <string_view>

#include "broker/amqp/frame.h"
#include "broker/queues/queues.h"

namespace baton::amqp {

// A link's source or target, as the client asked for it. It points into the attach.
class Terminus {
 public:
  explicit Terminus(const Value& terminus);

  [[nodiscard]] std::string_view address() const { return fields_[0].text(); }
  [[nodiscard]] bool durable() const { return fields_[1].unsigned_number().value_or(0) != 0; }
  [[nodiscard]] bool dynamic() const { return fields_[4].is_true(); }
  [[nodiscard]] bool has_capability(std::string_view name) const;
  [[nodiscard]] AddressKind kind() const;
  // Throws Refused unless a dynamic node is to last as long as its link.
  void check_lifetime_policy() const;

  // Of a source.

  [[nodiscard]] bool copies() const { return fields_[6].text() == "copy"; }
  [[nodiscard]] const Value& filters() const { return fields_[7]; }
  [[nodiscard]] const Value& default_outcome() const { return fields_[8]; }

  // Repeats in `answer` what we understand of it, but for the filters.
  void echo(pn_terminus_t* answer, pn_terminus_t* remote) const;

 private:
  std::array<Value, 11> fields_;
  bool source_;
};

// The filters of a source, by their descriptors.
struct SourceFilters {
  // Throws Refused for one that we cannot apply.
  explicit SourceFilters(const Value& filters);

  // The encoded map of those that are applied. Empty if there is none.
  [[nodiscard]] std::string applied(bool on_topic) const;

  std::string selector;
  std::string selector_entry;
  std::string no_local_entry;
};

// The subscription that a link to a topic stands for, by the names that Qpid JMS gives its links.
queues::NamedSubscription subscription_of(std::string_view link_name, const std::string& container_id,
                                          bool global, bool durable, bool shared);

// Fills in the source of a stored subscription, for a client that attaches without one.
void describe_subscription(pn_terminus_t* source, const queues::QueueStatus& subscription);

}  // namespace baton::amqp
