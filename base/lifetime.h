#pragma once

#include <memory>
#include <utility>

namespace baton {

// Lets an object hand out callbacks that do nothing once the object is destroyed. Other threads may hold and
// pass on a guarded callback, but it must be run on the owner's thread.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  template <typename Function>
  [[nodiscard]] auto guard(Function function) const {
    return [alive = watch(), function = std::move(function)](auto&&... args) mutable {
      if (!alive.expired()) function(std::forward<decltype(args)>(args)...);
    };
  }

  // Expires when the owner is destroyed. Check it after a call that may have destroyed the owner.
  [[nodiscard]] std::weak_ptr<void> watch() const { return alive_; }

  // Makes every callback that was handed out so far do nothing.
  void renew() { alive_ = std::make_shared<char>(); }

 private:
  std::shared_ptr<void> alive_ = std::make_shared<char>();
};

// Keeps a timer, a dial or a subscription going. Dropping the last copy cancels it.
using Handle = std::shared_ptr<void>;

}  // namespace baton
