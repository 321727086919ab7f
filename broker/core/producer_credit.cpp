#include "broker/core/producer_credit.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "broker/core/text.h"

namespace baton::core {

void ProducerCredit::ask(std::string_view address, std::int32_t bytes) {
  constexpr std::uint64_t kAccountBytes = 192;
  if (bytes < 0) throw Malformed("it asks for {} bytes of credit", bytes);
  auto found = accounts_.find(address);
  if (found == accounts_.end()) {
    if (accounts_.size() >= kMaxAddresses)
      std::erase_if(accounts_, [](const auto& entry) { return entry.second.asked == 0; });
    if (accounts_.size() >= kMaxAddresses)
      throw Refused(Refused::Why::kLimit, "a session waits for credit for {} addresses", accounts_.size());
    Account account{.record = channel_.peer.client.reserve_record(kAccountBytes + address.size())};
    found = accounts_.emplace(address, std::move(account)).first;
  }
  Account& account = found->second;
  account.asked = std::min<std::int64_t>(account.asked + bytes, std::numeric_limits<std::int32_t>::max());
  grant_if_room(*found);
}

void ProducerCredit::grant_if_room(Accounts::value_type& entry) {
  Account& account = entry.second;
  if (account.asked == 0) return;
  const Target target = channel_.peer.names.target(to_utf8(entry.first));
  if (target.address == kManagementAddress || producer_.credit(target.address, target.kind) > 0) {
    channel_.send(Packet::kProducerCredit,
                  [&](Writer& fields) { fields.i32(account.asked).bytes(entry.first); });
    account.balance += std::exchange(account.asked, 0);
  } else if (!std::exchange(waiting_, true)) {
    producer_.when_credit(lifetime_.guard([this] {
      waiting_ = false;
      for (auto& each : accounts_) grant_if_room(each);
    }));
  }
}

bool ProducerCredit::spend(std::string_view address, std::size_t bytes) {
  const auto found = accounts_.find(address);
  if (found == accounts_.end()) return false;
  const bool had_credit = found->second.balance >= 0;
  found->second.balance -= static_cast<std::int64_t>(bytes);
  return had_credit;
}

}  // namespace baton::core
