#pragma once

#include <memory>
#include <utility>

namespace baton {

// Lets an object hand out callbacks that do nothing once it is gone. A guarded callback may travel through
// other threads, but runs on its owner's.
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

  // Expires with the owner: for code that goes on after a call that may have destroyed it.
  [[nodiscard]] std::weak_ptr<void> watch() const { return alive_; }

  // Disarms every callback handed out so far.
  void renew() { alive_ = std::make_shared<char>(); }

 private:
  std::shared_ptr<void> alive_ = std::make_shared<char>();
};

// Keeps a timer, a dial or a subscription going. Dropping it cancels.
using Handle = std::shared_ptr<void>;

}  // namespace baton
