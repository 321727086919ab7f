#include "broker/session/intake.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace baton::session {
namespace {

// What all clients but the finisher may hold together, in sixteenths of the budget.
constexpr std::uint64_t kLargeHoldersShare = 3;
constexpr std::uint64_t kFormerFinishersShare = static_cast<std::uint64_t>(Intake::Share::kUsual);
constexpr std::uint64_t kSmallHoldersShare = 5;

constexpr std::uint64_t kSmallHolding = kMiB;
// A finisher that sends less than this in kPatience counts as stopped.
constexpr std::uint64_t kProgressBytes = 256 * kKiB;
// Reservations are dropped on other threads too, so nothing announces that memory is free.
constexpr Duration kReviewInterval = 5ms;

}  // namespace

Intake::Account::Account(Intake& intake, Task give_up)
    : intake_(intake),
      give_up_(std::move(give_up)),
      place_(intake.accounts_.insert(intake.accounts_.end(), this)) {}

Intake::Account::~Account() {
  close();
  intake_.held_ -= held();
  intake_.accounts_.erase(place_);
}

bool Intake::Account::may_take(Need need, std::uint64_t bytes) const {
  using For = MemoryBudget::For;
  const MemoryBudget& memory = intake_.memory_;
  if (is_finisher()) return memory.has_room(For::kSmallProducers, bytes);
  const bool small = held() + bytes <= kSmallHolding;
  if (!memory.has_room(small ? For::kSmallProducers : For::kProducers, bytes)) return false;
  if (need == Need::kPassing) return true;
  const std::uint64_t of_finisher = intake_.finisher_ != nullptr ? intake_.finisher_->held() : 0;
  return small ? intake_.held_ - of_finisher + bytes <= intake_.sixteenths(kSmallHoldersShare)
               : intake_.held_ + bytes <= intake_.sixteenths(kLargeHoldersShare);
}

void Intake::Account::wait(Need need, std::uint64_t bytes, Task task) {
  if (intake_.waiting_.empty()) intake_.last_progress_ = intake_.loop_.now();
  ++waits_;
  intake_.waiting_.push_back({this, need, bytes, std::move(task)});
  if (!intake_.review_) intake_.plan_review(intake_.finisher_ == nullptr ? 0ms : kReviewInterval);
}

// A client that waits for memory has not stopped. Nor has one that had finished everything a moment ago.
bool Intake::Account::has_stopped() const {
  return waits_ == 0 && kept_ > 0 &&
         (is_finisher() || elapsed(keeping_since_, intake_.loop_.now()) >= kPatience);
}

void Intake::Account::keep(std::uint64_t bytes) {
  if (kept_ == 0) keeping_since_ = intake_.loop_.now();
  kept_ += bytes;
  intake_.held_ += bytes;
}

void Intake::Account::pass_on(std::uint64_t bytes) {
  kept_ -= bytes;
  intake_.held_ -= bytes;
}

void Intake::Account::release(std::uint64_t bytes) {
  pass_on(bytes);
  if (!is_finisher() || kept_ > intake_.kept_when_chosen_) return;
  intake_.finisher_ = nullptr;
  intake_.last_progress_ = intake_.loop_.now();
  if (!intake_.waiting_.empty()) intake_.plan_review(0ms);
}

void Intake::Account::set_input(std::uint64_t bytes) {
  intake_.held_ += bytes - std::exchange(input_, bytes);
}

void Intake::Account::close() {
  if (std::exchange(waits_, 0) > 0)
    intake_.waiting_.remove_if([this](const Waiter& waiter) { return waiter.account == this; });
  if (is_finisher()) {
    intake_.finisher_ = nullptr;
    intake_.last_progress_ = intake_.loop_.now();
  }
  set_input(0);
}

Duration Intake::stalled_for() const {
  return waiting_.empty() ? Duration{} : elapsed(last_progress_, loop_.now());
}

void Intake::plan_review(Duration delay) {
  review_ = loop_.after(delay, [this] { review(); });
}

void Intake::review() {
  review_.reset();
  if (finisher_ != nullptr) review_finisher();
  if (finisher_ == nullptr && !waiting_.empty()) choose_finisher(*waiting_.front().account);

  std::vector<Task> tasks;
  for (auto waiter = waiting_.begin(); waiter != waiting_.end();) {
    if (waiter->account->may_take(waiter->need, waiter->bytes)) {
      --waiter->account->waits_;
      tasks.push_back(std::move(waiter->task));
      waiter = waiting_.erase(waiter);
    } else {
      ++waiter;
    }
  }
  for (const Task& task : tasks) task();
  if (!waiting_.empty()) plan_review(kReviewInterval);
}

void Intake::review_finisher() {
  if (finisher_->held() >= held_at_progress_ + kProgressBytes) {
    held_at_progress_ = finisher_->held();
    last_progress_ = loop_.now();
  }
  if (finisher_->waits_ > 0) return;  // Even the finisher has no room, so another would have none either.

  // Another client can have the turn as long as this one leaves behind no more than the rest may hold.
  if (held_ <= sixteenths(kFormerFinishersShare) || finisher_->held() <= held_when_chosen_) {
    finisher_ = nullptr;
  } else if (stalled_for() >= kPatience) {
    shed(Share::kUsual);
  }
}

void Intake::choose_finisher(Account& account) {
  finisher_ = &account;
  kept_when_chosen_ = account.kept_;
  held_when_chosen_ = held_at_progress_ = account.held();
  if (account.may_take(Need::kKept, 0)) last_progress_ = loop_.now();
}

void Intake::shed(Share share) {
  if (held_ <= sixteenths(static_cast<std::uint64_t>(share))) return;
  const auto rank = [](const Account* account) { return std::pair(account->has_stopped(), account->held()); };
  Account* largest = *std::ranges::max_element(accounts_, {}, rank);
  largest->give_up_();
}

}  // namespace baton::session
