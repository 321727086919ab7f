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
  // This member can execute a group command now.
  [[nodiscard]] virtual bool serving() const = 0;
  // Commits an empty entry, which a member that has been deposed without knowing it cannot do. With true, it
  // is still serving during the call.
  virtual void confirm_serving(std::function<void(bool)> done) = 0;
  // The best guess at the live member.
  [[nodiscard]] virtual std::optional<Registration> live_hint() const = 0;
  // As ZooKeeper gave it last, however long ago that was. Empty before the first answer.
  [[nodiscard]] virtual std::optional<std::vector<Registration>> registry() const = 0;
  [[nodiscard]] virtual Quorum& quorum() = 0;
};

}  // namespace baton::admin
