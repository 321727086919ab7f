#include "tests/support/example.h"

#include "tests/support/ports.h"

namespace baton::test {

std::unique_ptr<Process> serve_example(const std::string& name, const TempDir& folder,
                                       std::map<std::string, Address>& moved) {
  std::string text = read_file(source_file("config/" + name));
  for (auto at = text.find("\"127."); at != std::string::npos; at = text.find("\"127.", at + 1)) {
    const std::string address = text.substr(at + 1, text.find('"', at + 1) - at - 1);
    if (!moved.contains(address)) moved[address] = free_address();
    text.replace(at + 1, address.size(), moved.at(address).text());
  }
  const auto file = folder / std::filesystem::path(name).filename().string();
  write_file(file, text);
  return std::make_unique<Process>(Command{{built_program("baton"), "serve", "--config", file}});
}

}  // namespace baton::test
