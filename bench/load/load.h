#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/time.h"
#include "bench/load/ledger.h"

namespace baton::bench {

// The options in main.cpp describe each field.
struct Workload {
  std::string urls = "amqp://127.0.0.1:5672";
  std::string ca_file;
  std::string address = "load";
  bool topic = false;
  std::string subscriber_queues;
  std::uint64_t queues = 1;
  std::uint64_t senders = 1;
  std::uint64_t window = 1000;
  std::uint64_t receivers = 1;
  std::uint64_t prefetch = 1000;
  bool share_connections = false;
  std::vector<std::uint64_t> sizes = {1024};  // In rising order.
  std::uint64_t transaction = 0;
  std::uint64_t rate = 0;
  std::uint64_t lead = 5000;
  std::uint64_t count = 0;
  std::uint64_t run = 0;
  Duration warmup = 1s;
  Duration duration = 5s;
  Duration idle_timeout = 30s;
  Duration patience = 60s;
};

struct Measurement {
  double seconds = 0;
  double rate = 0;  // The lower of the rates of acceptance and of arrival.
  double min_ms = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double p999_ms = 0;
  double max_ms = 0;
  double longest_gap_ms = 0;
  std::vector<std::uint64_t> per_second;
  Ledger::Counts counts;
  std::uint64_t reconnects = 0;
  std::uint64_t resent = 0;
};

// Throws an Error if it cannot finish. `on_measuring` marks the end of the warm-up.
Measurement measure(const Workload& workload, const std::function<void()>& on_measuring);

}  // namespace baton::bench
