#include "broker/admin/command_frames.h"

#include "base/error.h"
#include "broker/admin/command.pb.h"

namespace baton::admin {
namespace {

std::optional<Registration> decode_hint(const std::string& text) {
  try {
    return decode_registration(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::string encode(const CallFrame& frame) {
  wire::command::Call out;
  out.set_id(frame.id);
  out.set_method(frame.call.method);
  out.set_target(frame.call.target);
  out.set_body(frame.call.body);
  out.set_user(frame.call.user);
  out.set_has_roles(frame.call.has_roles);
  out.set_remote(frame.call.remote);
  out.set_asked_member(frame.call.asked_member);
  for (const std::string& pattern : frame.call.rights.send) out.add_may_send(pattern);
  for (const std::string& pattern : frame.call.rights.receive) out.add_may_receive(pattern);
  for (const std::string& pattern : frame.call.rights.administer) out.add_may_administer(pattern);
  return out.SerializeAsString();
}

std::string encode(const ResponseFrame& frame) {
  wire::command::Response out;
  out.set_id(frame.id);
  if (const auto* answer = std::get_if<Answer>(&frame.result)) {
    out.mutable_answer()->set_status(answer->status);
    out.mutable_answer()->set_body(answer->body);
  } else if (const auto* not_live = std::get_if<NotLive>(&frame.result)) {
    out.mutable_not_live()->set_hint(not_live->hint ? baton::encode(*not_live->hint) : "");
  }
  return out.SerializeAsString();
}

std::optional<CallFrame> decode_call(std::string_view bytes) {
  wire::command::Call in;
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  const auto list = [](const auto& patterns) {
    return std::vector<std::string>(patterns.begin(), patterns.end());
  };
  return CallFrame{in.id(),
                   {in.method(),
                    in.target(),
                    in.body(),
                    in.user(),
                    {list(in.may_send()), list(in.may_receive()), list(in.may_administer())},
                    in.has_roles(),
                    in.remote(),
                    in.asked_member(),
                    /*forwarded=*/true}};
}

std::optional<ResponseFrame> decode_response(std::string_view bytes) {
  wire::command::Response in;
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  if (in.has_not_live()) return ResponseFrame{in.id(), NotLive{decode_hint(in.not_live().hint())}};
  if (!in.has_answer()) return ResponseFrame{in.id(), StillWorking{}};
  if (in.answer().status() < 200 || in.answer().status() > 599) return std::nullopt;
  return ResponseFrame{in.id(), Answer{static_cast<int>(in.answer().status()), in.answer().body()}};
}

}  // namespace baton::admin
