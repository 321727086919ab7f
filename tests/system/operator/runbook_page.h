#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <string>

namespace baton::test {

// Runs the commands of the runbook, or of another page, as they stand there. The test does what the prose
// says in between.
class RunbookPage : public testing::Test {
 protected:
  void TearDown() override;

  // What the names in the page's commands stand for. A word that starts with one has that start replaced.
  [[nodiscard]] virtual std::map<std::string, std::string> names() const = 0;

  // Every command of the section before must have been run.
  void turn_to(const std::string& heading, const std::string& file = "docs/runbook.md");
  // Runs the section's next command, says yes to any question, and returns all that it prints.
  std::string next(int status = 0);

 private:
  std::deque<std::string> commands_;
};

}  // namespace baton::test
