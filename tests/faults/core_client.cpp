#include "tests/faults/core_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/ids.h"
#include "base/parse.h"
#include "tests/support/ports.h"

namespace baton::faults {

CoreDriver::CoreDriver(const std::string& class_path)
    : address(test::free_address()),
      process_(
          {.arguments = {"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", class_path,
                         test::source_file("tests/faults/CoreDriver.java"), std::to_string(address.port)}}) {
  test::wait_until("the Core driver listens", [this] {
    if (!process_.running()) throw Error("the Core driver has ended: {}", process_.err());
    return test::accepts_connections(address);
  });
}

CoreClient::CoreClient(Options options) {
  // A frozen member listens too, so the order changes.
  std::ranges::shuffle(options.brokers, std::mt19937_64(random_number()));
  const auto broker = std::ranges::find_if(options.brokers, test::accepts_connections);
  if (broker == options.brokers.end()) throw Error("no member listens");
  socket_ = test::Socket::connect(options.driver);
  call({"open", broker->text(), options.session});
}

std::vector<std::string> CoreClient::call(const std::vector<std::string>& fields) {
  if (!socket_.write(fmt::format("{}\n", fmt::join(fields, "\t")))) throw Error("the Core driver is gone");
  std::string line;
  while (!line.ends_with('\n')) {
    const std::string bytes = socket_.read(test::kPatience).value_or("");
    if (bytes.empty()) throw Error("{} failed", fields.front());
    line += bytes;
  }
  line.pop_back();
  return line.empty() ? std::vector<std::string>{} : split(line, '\t');
}

}  // namespace baton::faults
