#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "base/parse.h"
#include "tests/support/process.h"

namespace baton::test {
namespace {

// The lines outside code blocks.
std::vector<std::string> prose_of(const std::filesystem::path& page) {
  std::vector<std::string> prose;
  bool in_block = false;
  for (const std::string& line : split(read_file(page), '\n')) {
    if (line.starts_with("```")) in_block = !in_block;
    if (!in_block) prose.push_back(line);
  }
  return prose;
}

std::set<std::string> anchors_of(const std::filesystem::path& page) {
  const std::regex dropped("^#+ |[^a-z0-9_ -]");
  std::set<std::string> anchors;
  for (const std::string& line : prose_of(page)) {
    if (!line.starts_with('#')) continue;
    std::string anchor = std::regex_replace(lower_case(line), dropped, "");
    std::ranges::replace(anchor, ' ', '-');
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Manual, TheReferenceOfCommandsIsCurrent) {
  EXPECT_TRUE(run_baton({"manual", "markdown"}).out == read_file(source_file("docs/commands.md")))
      << "Run: build/baton manual markdown >docs/commands.md";
}

TEST(Manual, EveryLinkLeadsSomewhere) {
  std::vector<std::filesystem::path> pages{source_file("README.md")};
  for (const auto& entry : std::filesystem::directory_iterator(source_file("docs")))
    if (entry.path().extension() == ".md") pages.push_back(entry);
  const std::regex link(R"(\]\(([^):#]*)#?([^):]*)\))");
  std::size_t links = 0;
  for (const auto& page : pages) {
    for (const std::string& line : prose_of(page)) {
      for (std::sregex_iterator at(line.begin(), line.end(), link); at != std::sregex_iterator();
           ++at, ++links) {
        const auto target = at->str(1).empty() ? page : page.parent_path() / at->str(1);
        EXPECT_TRUE(exists(target) && (at->str(2).empty() || anchors_of(target).contains(at->str(2))))
            << page << ": " << at->str();
      }
    }
  }
  EXPECT_GT(links, pages.size());
}

}  // namespace
}  // namespace baton::test
