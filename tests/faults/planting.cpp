#include "tests/faults/planting.h"

#include "client/blocking_client.h"
#include "tests/faults/queues.h"
#include "tests/support/wait.h"
#include "tests/support/workload.h"

namespace baton::faults {

void plant_errors(const std::vector<Address>& brokers) {
  client::BlockingClient client({.urls = test::urls_of(brokers)});
  for (const char* queue : {"kept", kDivertTarget, kLastValueQueue}) client.receive(queue, test::kPatience);
  client.open_receiver({.address = "receipts", .browse = true});
  client.send("receipts", client.receive("receipts", test::kPatience).value());
  client.close();
}

}  // namespace baton::faults
