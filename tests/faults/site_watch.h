#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "tests/faults/history.h"
#include "tests/support/member.h"

namespace baton::faults {

// Keeps asking members of sites for their status. Each has a thread, so that a frozen one hides no other.
class SiteWatch {
 public:
  explicit SiteWatch(const std::vector<test::Member*>& members);

  std::vector<Sighting> finish();

 private:
  void ask(const test::Member& member);

  std::mutex mutex_;
  std::vector<Sighting> sightings_;
  std::vector<std::jthread> threads_;
};

}  // namespace baton::faults
