#pragma once

#include <cstdint>

#include "broker/queues/stored.h"

namespace baton::queues {

struct Context;
class Queue;
class Router;

// A message that has been removed from its queue because nobody can or will consume it.
struct DeadLetter {
  Message message;
  Reference body;  // If it has a shared one. Its payload may then be left out.
  DeadCause cause = DeadCause::kRejected;
};

// Decides where dead letters go: to the dead-letter queue, the expiry queue, the queue for unreadable
// messages, or nowhere. Whoever removes one from its queue routes it here, in the same journal entry.
class DeadLetters {
 public:
  DeadLetters(Context& context, Router& router) : context_(context), router_(router) {}

  // Whether the disk has room for route(). `bytes` is from SharedBodies::bytes_to_move().
  [[nodiscard]] bool has_room(const Queue& from, DeadCause cause, std::uint64_t bytes) const;
  void route(Queue& from, DeadLetter letter);

 private:
  void report(Queue& from, DeadCause cause);

  Context& context_;
  Router& router_;
};

}  // namespace baton::queues
