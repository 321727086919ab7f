#pragma once

#include <string>
#include <vector>

#include "base/address.h"
#include "tests/support/process.h"
#include "tests/support/socket.h"

namespace baton::faults {

// A JVM with Artemis's own client, which does what each CoreClient tells it. CoreDriver.java has the
// commands.
class CoreDriver {
 public:
  // Returns once it listens.
  explicit CoreDriver(const std::string& class_path);

  const Address address;

 private:
  test::Process process_;
};

// One connection and session of that client. Every call throws an Error if the client did.
class CoreClient {
 public:
  struct Options {
    Address driver;
    std::vector<Address> brokers;
    std::string session;  // "plain", "transacted" or "xa".
  };

  // Connects to one of the brokers that listen. It never fails over.
  explicit CoreClient(Options options);

  // Returns the fields of the answer.
  std::vector<std::string> call(const std::vector<std::string>& fields);
  void close() { socket_ = {}; }

 private:
  test::Socket socket_;
};

}  // namespace baton::faults
