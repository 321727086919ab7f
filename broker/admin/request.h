#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/named_values.h"
#include "broker/admin/download.h"
#include "broker/admin/json.h"
#include "broker/admin/throttle.h"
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
// The answer to a request that finds its Throttle full.
Answer busy_answer();

// Answers one request, at once or later, on the loop. Copies share the request, and only the first answer
// counts. If the last copy is dropped unanswered, the caller is told that the outcome is unknown.
class Reply {
 public:
  // The largest list. It must fit in one frame of a command link, and in what the `baton` commands will read.
  static constexpr std::size_t kMaxListBytes = 128 * kMiB;

  // Sends a download to the caller, and then answers the reply with how that went.
  using SendDownload = std::function<void(std::unique_ptr<Download>, const Reply&)>;

  explicit Reply(std::function<void(Answer)> deliver, SendDownload send_download = nullptr);
  // A copy of this reply whose ok_list() builds the list in the throttle's slices.
  [[nodiscard]] Reply throttled_by(Throttle& throttle) const;
  // A reply that shows its answer to `observe`, and then gives it to this one.
  [[nodiscard]] Reply observed_by(std::function<void(const Answer&)> observe) const;

  void ok(const Json& body) const;
  // For a list that may be long. `item` may be called later, so it must own what it reads.
  void ok_list(std::size_t size, std::function<Json(std::size_t index)> item) const;
  // The same for a copy of a map. `to_json` takes a key and its value.
  template <typename Map, typename ToJson>
  void ok_map(const Map& map, ToJson to_json) const {
    ok_list(map.size(), [all = std::vector(map.begin(), map.end()), to_json](std::size_t index) {
      return to_json(all[index].first, all[index].second);
    });
  }
  // Only for a route with Scope::kMember, since a download cannot be forwarded.
  void ok_download(std::unique_ptr<Download> download) const;
  void fail(Failure failure, const std::string& message) const;
  void send(Answer answer) const;

 private:
  struct Pending;
  std::shared_ptr<Pending> pending_;
  Throttle* throttle_ = nullptr;
};

// The fields of a request, whether they came in the path, the query or the JSON body.
class Request : public NamedValues {
 public:
  using Allows = std::function<bool(config::Right right, std::string_view address)>;

  Request(Values fields, Allows allows) : NamedValues(std::move(fields)), allows_(std::move(allows)) {}

  // For rights that the route's Need cannot express, such as those to a second queue or to each row of a
  // list.
  [[nodiscard]] bool allows(config::Right right, std::string_view address) const {
    return allows_(right, address);
  }

 private:
  Allows allows_;
};

}  // namespace baton::admin
