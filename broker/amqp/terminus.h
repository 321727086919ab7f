#pragma once

#include <array>
#include <string>
#include <string_view>

#include "broker/message/codec.h"
#include "broker/message/message.h"

namespace baton::amqp {

// A link's source or target, as the client asked for it. It points into the attach.
class Terminus {
 public:
  // `side` is kSource or kTarget.
  Terminus(Descriptor side, const Value& terminus);

  [[nodiscard]] std::string_view address() const { return fields_[kAddress].text(); }
  [[nodiscard]] bool durable() const { return fields_[kDurable].unsigned_number().value_or(0) != 0; }
  [[nodiscard]] bool expires_with_link() const { return fields_[kExpiryPolicy].text() == "link-detach"; }
  [[nodiscard]] bool dynamic() const { return fields_[kDynamic].is_true(); }
  [[nodiscard]] bool has_capability(std::string_view name) const;
  [[nodiscard]] AddressKind kind() const;
  // JMS lets only the connection that made a temporary queue or topic consume from it.
  [[nodiscard]] bool is_jms_temporary() const;
  // Throws Refused unless a dynamic node is to last as long as its link.
  void check_lifetime_policy() const;

  // Of a source.
  [[nodiscard]] bool copies() const { return fields_[kDistributionMode].text() == "copy"; }
  [[nodiscard]] const Value& filters() const { return fields_[kFilter]; }
  [[nodiscard]] const Value& default_outcome() const { return fields_[kDefaultOutcome]; }
  // Most clients list no outcomes and understand them all.
  [[nodiscard]] bool allows_rejection() const;

  // Encodes what we understand of it, for our attach. `made_address` is that of a dynamic node.
  [[nodiscard]] std::string echo(std::string_view made_address = {},
                                 std::string_view applied_filters = {}) const;

 private:
  enum : std::size_t {
    kAddress,
    kDurable,
    kExpiryPolicy,
    kDynamic = 4,
    kNodeProperties,
    kTargetCapabilities,
    kDistributionMode = kTargetCapabilities,
    kFilter,
    kDefaultOutcome,
    kOutcomes,
    kSourceCapabilities,
    kFields
  };

  [[nodiscard]] const Value& capabilities() const;

  Descriptor side_;
  std::array<Value, kFields> fields_;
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

// The encoded source of a stored subscription, for a client that attaches without one.
std::string stored_source(std::string_view topic, std::string_view selector);

}  // namespace baton::amqp
