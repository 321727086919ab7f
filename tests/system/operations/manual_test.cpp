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

std::vector<std::filesystem::path> manual_pages() {
  std::vector<std::filesystem::path> pages{source_file("README.md"), source_file("CONTRIBUTING.md")};
  for (const auto& entry : std::filesystem::directory_iterator(source_file("docs")))
    if (entry.path().extension() == ".md") pages.push_back(entry);
  return pages;
}

// Calls `check` for each match of `pattern` outside code blocks. There must be at least one.
template <typename Check>
void for_each_in_manual(const std::regex& pattern, const Check& check) {
  std::size_t matches = 0;
  for (const auto& page : manual_pages())
    for (const std::string& line : prose_of(page))
      for (std::sregex_iterator at(line.begin(), line.end(), pattern); at != std::sregex_iterator();
           ++at, ++matches)
        check(page, *at);
  EXPECT_GT(matches, 0);
}

TEST(Manual, TheReferenceOfCommandsIsCurrent) {
  EXPECT_TRUE(run_baton({"manual", "markdown"}).out == read_file(source_file("docs/commands.md")))
      << "Run: build/baton manual markdown >docs/commands.md";
}

TEST(Manual, EveryLinkLeadsSomewhere) {
  const std::regex link(R"(\]\(([^):#]*)#?([^):]*)\))");
  for_each_in_manual(link, [](const std::filesystem::path& page, const std::smatch& found) {
    const auto target = found.str(1).empty() ? page : page.parent_path() / found.str(1);
    EXPECT_TRUE(exists(target) && (found.str(2).empty() || anchors_of(target).contains(found.str(2))))
        << page << ": " << found.str();
  });
}

TEST(Manual, EveryPathThatItNamesExists) {
  const std::regex path(R"(`((\w+)/[\w./-]*)[` ])");
  for_each_in_manual(path, [](const std::filesystem::path& page, const std::smatch& found) {
    // A data directory has a journal/ too, so only source files count there.
    const bool in_data_directory =
        found.str(2) == "journal" && !found.str(1).ends_with(".h") && !found.str(1).ends_with(".cpp");
    const bool generated = found.str(2) == "build" || found.str(2) == "run";
    if (in_data_directory || generated || !exists(source_file(found.str(2)))) return;
    EXPECT_TRUE(exists(source_file(found.str(1)))) << page << ": " << found.str(1);
  });
}

TEST(Manual, ANameThatLinksToASourceFileIsInThatFile) {
  const std::regex link(R"(\[`([\w:]+)`\]\(([^)]*\.(h|cpp|proto))\))");
  for_each_in_manual(link, [](const std::filesystem::path& page, const std::smatch& found) {
    const std::string source = read_file(page.parent_path() / found.str(2));
    for (const std::string& name : split(found.str(1), ':'))
      EXPECT_TRUE(std::regex_search(source, std::regex("\\b" + name + "\\b"))) << page << ": " << found.str();
  });
}

}  // namespace
}  // namespace baton::test
