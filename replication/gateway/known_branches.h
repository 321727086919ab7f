#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "journal/tables.h"
#include "replication/gateway/branch.h"

namespace baton::gateway {

// The branches for which a receiver keeps marks, of one sender and over all copies of the sender's journal.
class KnownBranches {
 public:
  // Beyond this, the one that connected longest ago is forgotten.
  static constexpr std::size_t kMaxBranches = 1000;

  KnownBranches(JournalId sending_journal, std::string_view sender_name);

  [[nodiscard]] Scan scan() const;
  // False if a row is damaged.
  [[nodiscard]] bool load(const Rows& rows);

  // Whether the receiver may have had marks for this branch and deleted them.
  [[nodiscard]] bool may_have_forgotten(const Branch& branch) const;
  // Adds the changes that record this branch as connected now. If there are too many branches, the changes
  // also delete the oldest and their marks.
  void note(const Branch& branch, WallTime now, const std::function<bool(BranchId)>& connected,
            Changes& changes) const;

 private:
  struct Known {
    BranchId id;
    WallTime began;
    WallTime connected_at;
    bool forgotten = false;
  };

  [[nodiscard]] std::string key_of(const Known& known) const;
  void put(const Known& known, Changes& changes) const;

  JournalId sending_journal_;
  std::string key_prefix_;
  std::vector<Known> kept_;  // The one that connected longest ago comes first.
  // Of the forgotten branches, only the one that began last is needed. There are several rows if two links
  // forgot branches at the same time.
  std::vector<Known> forgotten_;
};

}  // namespace baton::gateway
