#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "quorum/quorum.h"

namespace baton::admin {

// What the forwarding of commands needs to know of this member and its group.
class GroupView {
 public:
  virtual ~GroupView() = default;

  [[nodiscard]] virtual MemberId self() const = 0;
  // Whether this member can execute a group command now.
  [[nodiscard]] virtual bool serving() const = 0;
  // Proves that this member is still live by committing an empty log entry, which fails if it has lost the
  // role without knowing it. If `done` gets true, the member is serving while `done` runs.
  virtual void confirm_serving(std::function<void(bool)> done) = 0;
  // The member that this one believes to be live.
  [[nodiscard]] virtual std::optional<Registration> live_hint() const = 0;
  // The group's members as ZooKeeper last listed them, however long ago. Empty before its first answer.
  [[nodiscard]] virtual std::optional<std::vector<Registration>> registry() const = 0;
  [[nodiscard]] virtual Quorum& quorum() = 0;
};

}  // namespace baton::admin
