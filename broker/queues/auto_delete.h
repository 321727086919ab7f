#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "broker/queues/catalog.h"
#include "broker/queues/prepared_rows.h"

namespace baton::queues {

// Deletes the queues and topics that have been unused for their policy's auto_delete_delay. It looks at a
// part of the catalog at a time.
class AutoDelete {
 public:
  AutoDelete(Context& context, Catalog& catalog, const PreparedRows& prepared)
      : context_(context), catalog_(catalog), prepared_(prepared) {}

  // Call it when a policy may have got auto_delete. It goes on until none has.
  void start();

 private:
  struct Unused {
    Instant since{};
    std::uint64_t uses = 0;  // It changes with each use, so that a brief one is noticed.
  };

  void look();
  void look_at(Queue& queue);
  void look_at(const Definition& topic);
  [[nodiscard]] bool has_waited(std::uint64_t id, std::uint64_t uses, Duration delay);

  Context& context_;
  Catalog& catalog_;
  const PreparedRows& prepared_;
  std::string next_queue_;
  std::string next_topic_;
  bool queues_done_ = false;
  bool needed_ = false;  // This pass has found a queue with auto_delete.
  // By ID, as the last pass and this one have found them.
  std::unordered_map<std::uint64_t, Unused> before_;
  std::unordered_map<std::uint64_t, Unused> now_;
  Handle timer_;
};

}  // namespace baton::queues
