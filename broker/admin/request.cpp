#include "broker/admin/request.h"

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/assert.h"
#include "base/text.h"

namespace baton::admin {
namespace {

struct FailureCode {
  std::string_view name;
  int status;
};

FailureCode code_of(Failure failure) {
  constexpr std::array<FailureCode, 10> kCodes{{{"BAD_REQUEST", 400},
                                                {"UNAUTHORIZED", 401},
                                                {"FORBIDDEN", 403},
                                                {"NOT_FOUND", 404},
                                                {"METHOD_NOT_ALLOWED", 405},
                                                {"CONFLICT", 409},
                                                {"FAILED", 500},
                                                {"UNAVAILABLE", 503},
                                                {"NOT_LIVE", 503},
                                                {"OUTCOME_UNKNOWN", 504}}};
  return kCodes.at(static_cast<std::size_t>(failure));
}

}  // namespace

std::string_view name_of(Failure failure) { return code_of(failure).name; }

Answer failure_answer(Failure failure, const std::string& message) {
  return {code_of(failure).status, to_text({{"error", name_of(failure)}, {"message", message}})};
}

Answer busy_answer() {
  return failure_answer(Failure::kUnavailable, "too many requests are waiting, so nothing was executed");
}

struct Reply::Pending {
  std::function<void(Answer)> deliver;
  SendDownload send_download;

  // NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation can throw here.
  ~Pending() {
    if (deliver)
      deliver(
          failure_answer(Failure::kOutcomeUnknown,
                         "the member stopped serving before the command was confirmed, so it may or may not "
                         "have been executed; check before repeating it"));
  }
};

Reply::Reply(std::function<void(Answer)> deliver, SendDownload send_download)
    : pending_(std::make_shared<Pending>()) {
  pending_->send_download = std::move(send_download);
  pending_->deliver = std::move(deliver);
}

Reply Reply::throttled_by(Throttle& throttle) const {
  Reply throttled = *this;
  throttled.throttle_ = &throttle;
  return throttled;
}

Reply Reply::observed_by(std::function<void(const Answer&)> observe) const {
  Reply observed(
      [reply = *this, show = std::move(observe)](Answer answer) {
        show(answer);
        reply.send(std::move(answer));
      },
      pending_->send_download);
  observed.throttle_ = throttle_;
  return observed;
}

void Reply::ok(const Json& body) const { send({200, to_text(body)}); }

void Reply::ok_list(std::size_t size, std::function<Json(std::size_t index)> item) const {
  auto step = [reply = *this, size, make = std::move(item), next = std::size_t{0},
               text = std::string("[")]() mutable {
    if (text.size() > kMaxListBytes) {
      reply.fail(Failure::kFailed, "the answer would be over " + format_bytes(kMaxListBytes));
      return false;
    }
    if (next == size) {
      reply.send({200, std::move(text) + "]"});
      return false;
    }
    if (next > 0) text += ',';
    text += to_text(make(next++));
    return true;
  };
  if (throttle_ != nullptr) return throttle_->repeat(std::move(step));
  while (step()) {
  }
}

void Reply::ok_download(std::unique_ptr<Download> download) const {
  BATON_ASSERT(pending_->send_download != nullptr);
  pending_->send_download(std::move(download), *this);
}

void Reply::fail(Failure failure, const std::string& message) const {
  send(failure_answer(failure, message));
}

void Reply::send(Answer answer) const {
  if (const auto deliver = std::exchange(pending_->deliver, nullptr)) deliver(std::move(answer));
}

}  // namespace baton::admin
