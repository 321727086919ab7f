#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/queues/context.h"
#include "broker/queues/stored.h"

namespace baton::queues {

class Queue;

// Removes the messages of a last-value queue that later ones have replaced. An index on the disk says where
// each key's latest message is, so keys take no memory. It goes through new messages a page at a time, after
// their commit, and stores how far it has got.
//
// Consuming a message leaves its row in the index. So a row is only a hint, and the index is built anew once
// most rows are outdated.
class LastValues {
 public:
  LastValues(Context& context, Queue& queue, std::string key)
      : context_(context), queue_(queue), key_(std::move(key)) {}

  [[nodiscard]] const std::string& key() const { return key_; }
  // Takes its StateRow::kLastValues.
  void restore(std::string_view row);
  // The most messages that are not in the index yet.
  [[nodiscard]] std::uint64_t lag() const;
  // Calls `done`, never inside this call, once all that the queue holds now is in the index.
  void catch_up(Task done);
  // Removes its rows from the journal.
  void erase();

  void on_removed(Place place);
  void on_purge();

 private:
  // The latest message with some key.
  struct Latest {
    Place place;
    WallTime time{};
  };
  struct Keyed {
    std::string index_key;
    Latest message;
    bool redelivered = false;
  };

  void next_page();
  void on_page(std::uint8_t subqueue, std::uint64_t end, const Page& page);
  void on_index(const std::vector<Keyed>& page, const Tables::Values& rows, Place end);
  void remove_replaced();
  void finish_page();
  void clear_index();
  void store_progress();

  Context& context_;
  Queue& queue_;
  const std::string key_;
  std::uint64_t rows_ = 0;                           // In the index.
  std::array<std::uint64_t, kSubqueues> indexed_{};  // The first sequence that is not.

  // While it catches up:
  Task done_;
  std::array<std::uint64_t, kSubqueues> goal_{};
  std::set<Place> removed_;  // Since the commit that this page's reads began with. They may still show them.
  // What this page changes. The index is written last, so that a takeover finds the same messages again.
  std::vector<Place> replaced_;
  std::vector<Keyed> latest_;
  std::uint64_t new_rows_ = 0;
  Place page_end_;
  Lifetime page_;
};

}  // namespace baton::queues
