#include "tests/system/operator/runbook_page.h"

#include <sstream>

#include "base/error.h"
#include "base/parse.h"
#include "tests/support/process.h"

namespace baton::test {

void RunbookPage::TearDown() {
  if (!HasFailure()) {
    EXPECT_THAT(commands_, testing::IsEmpty());
  }
}

void RunbookPage::turn_to(const std::string& heading, const std::string& file) {
  EXPECT_THAT(commands_, testing::IsEmpty());
  std::istringstream page(read_file(source_file(file)));
  bool in_section = false;
  bool in_block = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("## ")) in_section = line == "## " + heading;
    if (line.starts_with("```")) {
      in_block = !in_block;
    } else if (in_section && in_block) {
      commands_.push_back(line);
    }
  }
}

std::string RunbookPage::next(int status) {
  if (commands_.empty()) throw Error("the section has no more commands");
  auto stands_for = names();
  stands_for["baton"] = built_program("baton");
  Command command{.input = "y\n"};
  for (std::string word : split(commands_.front(), ' ')) {
    for (const auto& [name, real] : stands_for) {
      if (!word.starts_with(name)) continue;
      word.replace(0, name.size(), real);
      break;
    }
    command.arguments.push_back(word);
  }
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, status) << commands_.front() << "\n" << outcome;
  commands_.pop_front();
  return outcome.out + outcome.err;
}

}  // namespace baton::test
