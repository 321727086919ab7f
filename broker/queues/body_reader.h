#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "broker/queues/disk_reader.h"
#include "broker/queues/stored.h"

namespace baton::queues {

// Reads shared bodies so that each is in memory only once. It finds a body for as long as anybody holds its
// payload, and lets callers share a read that is under way.
class BodyReader {
 public:
  // A payload that keeps its body findable. `unreadable_row` is set instead if the row cannot be decoded.
  struct Body {
    Message message;
    std::optional<Buffer> unreadable_row;
  };
  using Bodies = std::vector<Body>;

  explicit BodyReader(DiskReader& disk) : disk_(disk) {}

  // Gives the bodies in the order of `references`. `done` runs inside this call if all are in memory.
  void read(const std::vector<Reference>& references, std::function<void(Bodies)> done);
  // Makes the message findable as that body. Its payload then has the same bytes, but another owner.
  void remember(std::uint64_t body_id, Message& message);
  // The bodies of the latest read are kept for the next queues that need them. This lets go of them.
  void drop_latest() { latest_.clear(); }

 private:
  struct Request {
    Bodies bodies;
    std::size_t missing = 0;
    std::function<void(Bodies)> done;
  };
  struct Waiter {
    std::shared_ptr<Request> request;
    std::size_t index = 0;  // In its bodies.
  };

  [[nodiscard]] std::optional<Message> find(std::uint64_t body_id) const;
  void on_rows(const LoadedRows& found);

  DiskReader& disk_;
  // Payloads are dropped on any thread, so expired entries are removed later, when the table has doubled.
  std::unordered_map<std::uint64_t, std::weak_ptr<const Message>> in_memory_;
  std::size_t prune_at_ = 0;
  std::unordered_map<std::uint64_t, std::vector<Waiter>> being_read_;
  std::vector<Buffer> latest_;
};

}  // namespace baton::queues
