#include "broker/core/xa_requests.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/text.h"
#include "broker/core/text.h"

namespace baton::core {
namespace {

using session::XaCode;
using session::XaResult;

// The standard allows 64, and Artemis any number.
constexpr std::size_t kMaxXidPartBytes = 256;

session::XaSession::Done answer_to(Channel& channel) {
  return channel.guard([&channel, turn = channel.replies.reserve()](const XaResult& result) {
    const bool failed = result.code != XaCode::kOk;
    // After a failover, managers roll back the transactions that it has ended.
    if (failed && result.code != XaCode::kUnknownXid) channel.peer.log_refusal("an XA call", result.cause);
    channel.replies.answer(turn, Packet::kXaResult, [&](Writer& fields) {
      fields.flag(failed).i32(static_cast<std::int8_t>(result.code)).flag(failed);
      if (failed) fields.string(result.cause);
    });
  });
}

void recover(Channel& channel) {
  channel.xa.recover(
      channel.guard([&channel, turn = channel.replies.reserve()](const std::vector<std::string>& xids) {
        channel.replies.answer(turn, Packet::kXaRecovered, [&](Writer& fields) {
          fields.count(xids.size());
          for (const std::string& xid : xids) write_xid(fields, xid);
        });
      }));
}

void set_timeout(Channel& channel, std::int32_t seconds) {
  using session::XaSession;
  if (seconds == 0) channel.xa.timeout = XaSession::kDefaultTimeout;
  if (seconds > 0)
    channel.xa.timeout = std::min<Duration>(std::chrono::seconds{seconds}, XaSession::kLongestTimeout);
  channel.replies.answer(channel.replies.reserve(), Packet::kXaTimeoutSet,
                         [&](Writer& fields) { fields.flag(seconds >= 0); });
}

void handle_with_xid(Channel& channel, Packet type, const std::string& xid, bool flag) {
  session::XaSession& xa = channel.xa;
  if (type == Packet::kXaLost) return xa.continue_lost(xid);
  const session::XaSession::Done answer = answer_to(channel);
  if (type == Packet::kXaStart) answer(xa.start(xid));
  if (type == Packet::kXaJoin) answer(xa.join(xid));
  if (type == Packet::kXaResume) answer(xa.resume(xid));
  if (type == Packet::kXaEnd) answer(xa.end(xid, flag));
  if (type == Packet::kXaPrepare) xa.prepare(xid, answer);
  if (type == Packet::kXaCommit) xa.commit(xid, flag, answer);
  if (type == Packet::kXaRollBack) xa.roll_back(xid, answer);
  if (type == Packet::kXaForget) xa.forget(xid, answer);
}

}  // namespace

std::string read_xid(Reader& in) {
  const std::int32_t format = in.i32();
  const std::string_view branch = in.bytes();
  const std::string_view global = in.bytes();
  if (branch.size() > kMaxXidPartBytes || global.size() > kMaxXidPartBytes)
    throw Malformed("a part of an XID has more than {} bytes", kMaxXidPartBytes);
  return fmt::format("{}:{}:{}", format, upper_hex(global), upper_hex(branch));
}

void write_xid(Writer& out, const std::string& xid) {
  const std::size_t first = xid.find(':');
  const std::size_t second = xid.rfind(':');
  out.i32(std::stoi(xid)).bytes(from_hex(xid.substr(second + 1)).value());
  out.bytes(from_hex(xid.substr(first + 1, second - first - 1)).value());
}

Handled handle_xa(Channel& channel, Packet type, Reader& fields) {
  const bool is_xa = type == Packet::kXaLost || (type >= Packet::kXaStart && type <= Packet::kXaGetTimeout &&
                                                 type != Packet::kXaResult && type != Packet::kXaRecovered &&
                                                 type != Packet::kXaTimeoutSet);
  if (!is_xa) throw Malformed("that type is not supported on a session's channel");
  if (!channel.options.xa) throw Malformed("its session is not an XA session");
  const bool writes = type == Packet::kXaPrepare || type == Packet::kXaCommit;
  if (writes && !channel.peer.client.transactions().make_room()) return Handled::kLater;

  if (type == Packet::kXaRecover) {
    recover(channel);
  } else if (type == Packet::kXaSuspend) {
    answer_to(channel)(channel.xa.suspend());
  } else if (type == Packet::kXaSetTimeout) {
    set_timeout(channel, fields.i32());
  } else if (type == Packet::kXaGetTimeout) {
    channel.replies.answer(channel.replies.reserve(), Packet::kXaTimeout,
                           [&](Writer& out) { out.i32(channel.xa.timeout / 1s); });
  } else {
    const std::string xid = read_xid(fields);
    handle_with_xid(channel, type, xid,
                    (type == Packet::kXaEnd || type == Packet::kXaCommit) && fields.flag());
  }
  return Handled::kNow;
}

}  // namespace baton::core
