#include "broker/core/replies.h"

#include <utility>

namespace baton::core {

Replies::Turn Replies::reserve(Request request) {
  slots_.push_back({request});
  memory_.resize(memory_.bytes() + sizeof(Slot));
  return Turn{first_turn_ + slots_.size() - 1};
}

std::string& Replies::output_for(Turn turn) {
  return turn == Turn{first_turn_} ? wire_.output() : slot(turn).packet;
}

void Replies::answer(Turn turn, const Exception* failure) {
  const Request request = slot(turn).request;
  if (!request.wants_reply) return finish(turn);
  if (failure == nullptr)
    return answer(turn, Packet::kOk, [&](Writer& fields) { fields.i64(request.correlation.value_or(-1)); });
  put_exception(output_for(turn), channel_, *failure, request.correlation);
  finish(turn);
}

void Replies::afterwards(Task task) {
  if (slots_.empty()) return task();
  Slot& last = slot(reserve());
  last.task = std::move(task);
  last.answered = true;
}

void Replies::finish(Turn turn) {
  slot(turn).answered = true;
  memory_.resize(memory_.bytes() + slot(turn).packet.size());
  while (!slots_.empty() && slots_.front().answered) {
    const Slot first = std::move(slots_.front());
    slots_.pop_front();
    ++first_turn_;
    memory_.resize(memory_.bytes() - sizeof(Slot) - first.packet.size());
    if (!first.packet.empty()) wire_.output().append(first.packet);
    if (first.task) first.task();
  }
}

}  // namespace baton::core
