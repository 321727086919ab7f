#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "broker/admin/json.h"
#include "config/right.h"

namespace baton::admin {

// Why a request failed. Each has its own HTTP status and its `error` code in the answer.
enum class Failure {
  kBadRequest,
  kUnauthorized,
  kForbidden,
  kNotFound,
  kMethodNotAllowed,
  kConflict,        // Understood, but refused in this state. Nothing was changed.
  kFailed,          // Tried, and failed.
  kUnavailable,     // Not now. Nothing was changed.
  kNotLive,         // No live member was reached. Nothing was changed.
  kOutcomeUnknown,  // It may or may not have been executed.
};

// "BAD_REQUEST", "NOT_LIVE", ...
std::string_view name_of(Failure failure);

// An HTTP status and a JSON body.
struct Answer {
  int status = 200;
  std::string body;
};

Answer failure_answer(Failure failure, const std::string& message);

// Answers one request, at once or later, on the loop. Copies share the request, and only the first answer
// counts. If the last copy is dropped unanswered, the caller is told that the outcome is unknown.
class Reply {
 public:
  explicit Reply(std::function<void(Answer)> deliver);

  void ok(const Json& body) const;
  void fail(Failure failure, const std::string& message) const;
  void send(Answer answer) const;

 private:
  struct Pending;
  std::shared_ptr<Pending> pending_;
};

// The fields of a request, whether they came in the path, the query or the JSON body. A value of the wrong
// kind throws a UsageError, which the router answers with kBadRequest.
class Request {
 public:
  using Fields = std::map<std::string, std::vector<std::string>, std::less<>>;
  using Allows = std::function<bool(config::Right, std::string_view address)>;

  Request(Fields fields, Allows allows) : fields_(std::move(fields)), allows_(std::move(allows)) {}

  [[nodiscard]] std::string required(std::string_view field) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view field) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view field) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view field) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view field) const;
  // A number of bytes, or a text such as "64MiB".
  [[nodiscard]] std::optional<std::uint64_t> bytes(std::string_view field) const;
  // A text such as "30s".
  [[nodiscard]] std::optional<Duration> duration(std::string_view field) const;

  // For what the route's own Need cannot say, such as a second queue or the rows of a list.
  [[nodiscard]] bool allows(config::Right right, std::string_view address) const {
    return allows_(right, address);
  }

 private:
  Fields fields_;
  Allows allows_;
};

}  // namespace baton::admin
