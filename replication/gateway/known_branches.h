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

// The branches of one sender, over all copies of its journal, for which a receiver keeps marks.
class KnownBranches {
 public:
  // Beyond this, the one that connected longest ago is forgotten.
  static constexpr std::size_t kMaxBranches = 1000;

  KnownBranches(JournalId sending_journal, std::string_view sender_name);

  [[nodiscard]] Scan scan() const;
  // False if a row is damaged.
  [[nodiscard]] bool load(const Rows& rows);

  // Whether the branch may have had marks that are gone.
  [[nodiscard]] bool may_have_forgotten(const Branch& branch) const;
  // Adds the changes that note the branch, and that forget others with their marks if there are too many.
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
  // Only the one that began last matters. There are several if two links have forgotten branches at once.
  std::vector<Known> forgotten_;
};

}  // namespace baton::gateway
