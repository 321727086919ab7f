#pragma once

#include <cstdint>
#include <list>
#include <vector>

#include "base/lifetime.h"
#include "base/memory_budget.h"
#include "base/scheduler.h"

namespace baton::session {

// Decides which clients may send more while memory is short.
//
// Part of a message, or an open transaction, leaves memory only after its client has sent the rest. If all
// clients simply waited at one limit, none would finish. So they wait at a lower limit, and one of them at a
// time, the finisher, may go beyond it. If the finisher stops sending for kPatience, the idle client that
// holds most must give that up.
class Intake {
 public:
  static constexpr Duration kPatience = 5s;

  enum class Need {
    kPassing,  // For a whole message, which leaves memory without its client's help.
    kKept,     // For bytes that stay until the client sends more.
  };

  // In sixteenths of the budget.
  enum class Share : std::uint8_t { kLeast = 1, kUsual = 4 };

  // What one client holds.
  class Account {
   public:
    // `give_up` must release() all that was kept, or close the client. The account must outlast that call.
    Account(Intake& intake, Task give_up);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    [[nodiscard]] bool may_take(Need need, std::uint64_t bytes) const;
    // Calls `task` once, when may_take() has been true or this client has become the finisher.
    void wait(Need need, std::uint64_t bytes, Task task);
    [[nodiscard]] bool is_finisher() const { return intake_.finisher_ == this; }

    // Counts parts of messages, and open transactions.
    void keep(std::uint64_t bytes);
    // A message or transaction has ended, of which so many bytes were kept.
    void release(std::uint64_t bytes);
    // As release(), for a message whose bytes its transaction is about to keep.
    void pass_on(std::uint64_t bytes);
    [[nodiscard]] std::uint64_t kept() const { return kept_; }
    // Counts bytes that were read from the socket and not handled yet.
    void set_input(std::uint64_t bytes);
    // The client has gone. Its tasks are dropped.
    void close();

   private:
    friend class Intake;

    [[nodiscard]] std::uint64_t held() const { return kept_ + input_; }
    [[nodiscard]] bool has_stopped() const;

    Intake& intake_;
    Task give_up_;
    std::list<Account*>::iterator place_;
    std::uint64_t kept_ = 0;
    Instant keeping_since_{};
    std::uint64_t input_ = 0;
    int waits_ = 0;
  };

  Intake(Scheduler& loop, const MemoryBudget& memory) : loop_(loop), memory_(memory) {}

  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }
  // How long the waiting clients have seen no progress. Zero if none waits.
  [[nodiscard]] Duration stalled_for() const;
  // If clients together hold more than the share, makes the one that holds most give that up.
  void shed(Share share);

 private:
  struct Waiter {
    Account* account = nullptr;
    Need need = Need::kKept;
    std::uint64_t bytes = 0;
    Task task;
  };

  [[nodiscard]] std::uint64_t sixteenths(std::uint64_t count) const { return memory_.limit() / 16 * count; }
  void plan_review(Duration delay);
  void review();
  void review_finisher();
  void choose_finisher(Account& account);

  Scheduler& loop_;
  const MemoryBudget& memory_;
  std::list<Account*> accounts_;
  std::uint64_t held_ = 0;  // Over all accounts.
  std::list<Waiter> waiting_;
  Handle review_;

  Account* finisher_ = nullptr;
  std::uint64_t kept_when_chosen_ = 0;
  std::uint64_t held_when_chosen_ = 0;
  std::uint64_t held_at_progress_ = 0;
  Instant last_progress_{};
};

}  // namespace baton::session
