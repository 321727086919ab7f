// One bare RocksDB writer: synced batches of puts, each deleting the batch before it. Two of them side by
// side are what a pair could do if the network, AMQP and its clients cost nothing.
#include <fmt/core.h>
#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <chrono>
#include <memory>

#include "bench/command_line.h"
#include "bench/payloads.h"

namespace baton::bench {
namespace {

struct Writes {
  std::string directory;
  std::uint64_t batch = 1000;
  std::uint64_t size = 1024;
  Duration duration = 5s;
};

void check_status(const rocksdb::Status& status) {
  if (!status.ok()) throw Error("RocksDB: {}", status.ToString());
}

std::string key_of(std::uint64_t number) {
  std::string key;
  put_fixed(key, number);
  return key;
}

double messages_per_second(const Writes& writes) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.error_if_exists = true;
  options.compression = rocksdb::kNoCompression;
  rocksdb::DB* opened = nullptr;
  check_status(rocksdb::DB::Open(options, writes.directory, &opened));
  const std::unique_ptr<rocksdb::DB> database(opened);
  rocksdb::WriteOptions synced;
  synced.sync = true;

  const Payloads payloads(writes.size);
  rocksdb::WriteBatch batch;
  std::uint64_t written = 0;
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> taken{};
  for (; taken < writes.duration; taken = std::chrono::steady_clock::now() - start) {
    batch.Clear();
    for (std::uint64_t i = 0; i < writes.batch; ++i, ++written) {
      check_status(batch.Put(key_of(written), payloads.of(written)));
      if (written >= writes.batch) check_status(batch.Delete(key_of(written - writes.batch)));
    }
    check_status(database->Write(synced, &batch));
  }
  return static_cast<double>(written) / taken.count();
}

}  // namespace
}  // namespace baton::bench

// NOLINTNEXTLINE(bugprone-exception-escape): run_with() catches what the program throws.
int main(int argc, char** argv) {
  using namespace baton;
  using namespace baton::bench;
  Writes writes;
  CLI::App app("Measures the synced writes of RocksDB alone");
  app.add_option("--directory", writes.directory, "For a new database")->required();
  add_parsed(app, "--batch", writes.batch, parse_number, "Messages in each synced write (1000)");
  add_parsed(app, "--size", writes.size, parse_bytes, "Of a message (1KiB)");
  add_parsed(app, "--duration", writes.duration, parse_duration, "Of the run (5s)");
  return run_with(app, argc, argv, [&] {
    fmt::print("{{\"rate\": {}}}\n", messages_per_second(writes));
    return 0;
  });
}
