#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/address.h"
#include "base/error.h"
#include "broker/admin/json.h"
#include "cli/command.h"
#include "config/settings.h"

namespace baton::cli {

// No connection to the admin port could be made, so nothing was asked.
class Unreachable : public Error {
 public:
  using Error::Error;
};

// The member answered with an error.
class Refusal : public Error {
 public:
  using Error::Error;
};

// Calls a running member's API, and waits for the answer. A refusal is thrown with the member's own message:
// as a UsageError if the request was wrong, and otherwise as a Refusal.
class AdminClient {
 public:
  // For the member that --admin or --config names. The command must have declared talks_to_member().
  explicit AdminClient(const Arguments& arguments);
  // For one of several members. The arguments supply only the user and TLS.
  AdminClient(const Arguments& arguments, const config::Settings& settings);
  AdminClient(const Arguments& arguments, const Address& address);
  ~AdminClient();

  // Build `target` with net::percent_encode() around every name.
  Json get(const std::string& target);
  Json call(const std::string& method, const std::string& target, const Json& body, Duration timeout = 30s);
  // Passes on each event of a stream until `on_event` returns false. False if `limit` passed first.
  // It throws if the stream ends or falls silent.
  bool watch(const std::string& target, const std::function<bool(const Json&)>& on_event, Duration limit);
  // POSTs to `target`, whose answer is too large for memory and may take `timeout` to begin. Each call of the
  // result waits for the next bytes, which are empty at the end, and throws if the answer breaks off. Nothing
  // is read between its calls. It must not outlive this client.
  std::function<std::string()> download(const std::string& target, Duration timeout);

  [[nodiscard]] const Address& address() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace baton::cli
