#include "replication/gateway/definition.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/parse.h"
#include "replication/gateway/fingerprint.h"
#include "replication/gateway/frames.h"

namespace baton::gateway {
namespace {

constexpr std::uint32_t kRecordVersion = 1;
constexpr std::array<std::string_view, 3> kOrderByNames{"group", "producer", "address"};

bool is_sender_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= SenderSettings::kMaxNameBytes &&
         std::isalnum(static_cast<unsigned char>(name.front())) != 0 && std::ranges::all_of(name, allowed);
}

template <typename Value>
Value stored(std::optional<Value> value) {
  if (!value) throw Error("a gateway sender's record is damaged");
  return std::move(*value);
}

}  // namespace

std::string_view name_of(OrderBy order_by) { return kOrderByNames.at(static_cast<std::size_t>(order_by)); }

std::optional<OrderBy> order_by_named(std::string_view name) {
  const auto* found = std::ranges::find(kOrderByNames, name);
  if (found == kOrderByNames.end()) return std::nullopt;
  return static_cast<OrderBy>(found - kOrderByNames.begin());
}

std::vector<Address> parse_receivers(std::string_view field, const std::vector<std::string>& texts) {
  std::vector<Address> receivers;
  for (const std::string& text : texts) {
    for (const std::string& part : split(text, ',')) {
      const auto address = Address::parse(trimmed(part));
      if (!address)
        throw UsageError("{} must be HOST:PORT, or several with commas between them, not '{}'", field, part);
      receivers.push_back(*address);
    }
  }
  return receivers;
}

std::string receivers_text(const std::vector<Address>& receivers) {
  std::string text;
  for (const Address& receiver : receivers) text += (text.empty() ? "" : ",") + receiver.text();
  return text;
}

void SenderSettings::check() const {
  if (!is_sender_name(name)) {
    throw UsageError(
        "a gateway's name is up to {} letters, digits, '-', '_' and '.', starting with a letter or digit",
        kMaxNameBytes);
  }
  if (receivers.empty()) throw UsageError("a gateway needs a receiver, as HOST:PORT");
  if (receivers.size() > kMaxReceivers)
    throw UsageError("a gateway's receiver has at most {} addresses, not {}", kMaxReceivers,
                     receivers.size());
  for (const Address& receiver : receivers) {
    if (std::ranges::count(receivers, receiver) > 1)
      throw UsageError("the receiver {} is named twice", receiver.text());
  }
  if (addresses.empty() || addresses.size() > kMaxAddresses)
    throw UsageError("a gateway needs from 1 to {} addresses", kMaxAddresses);
  if (dispatcher_threads < 1 || dispatcher_threads > kMaxThreads)
    throw UsageError("the number of dispatcher threads must be from 1 to {}", kMaxThreads);
  if (batch_size < 1 || batch_size > kMaxBatchSize)
    throw UsageError("the batch size must be from 1 to {}", kMaxBatchSize);
  if (linger < 0s || linger > 1min) throw UsageError("the linger must be at most 1 min");
  if (timeout < 100ms || timeout > 1min) throw UsageError("the timeout must be from 100 ms to 1 min");
  if (repin_after < 0s) throw UsageError("the time before a repin cannot be negative");
  if (max_backlog_bytes < kKiB) throw UsageError("the backlog's limit must be at least 1 KiB");
}

void SenderRecord::begin_branch(const Branch& branch, bool backlog_is_empty) {
  const bool detached = !branches.empty() && branches.back().journal_id != branch.journal_id;
  std::erase_if(branches, [&](const Branch& old) { return backlog_is_empty || old.first >= branch.first; });
  for (Branch& old : branches) {
    if (!old.origin() && branch.journal_id) old.adoption = Adoption{*branch.journal_id, tag_of(branch.id)};
    // An operator's consent to repeats does not cover a later detach.
    if (detached) old.may_repeat = false;
  }
  branches.push_back(branch);
}

void SenderRecord::note_last_served(const History& history) {
  Branch& last = branches.back();
  if (last.journal_id || history.empty() || history.back().cause != Cause::kStandalone) return;
  last.fingerprint =
      fingerprint_of({.name = history.back().member_name, .member_id = history.back().member_id});
}

std::string SenderRecord::encode() const {
  wire::Sender out;
  out.set_version(kRecordVersion);
  out.set_id(branches.front().id.text());
  out.set_name(settings.name);
  out.set_receiver(settings.receivers.front().text());
  for (std::size_t i = 1; i < settings.receivers.size(); ++i)
    out.add_more_receivers(settings.receivers[i].text());
  for (const std::string& address : settings.addresses) out.add_addresses(address);
  out.set_dispatcher_threads(settings.dispatcher_threads);
  out.set_order_by(std::string(name_of(settings.order_by)));
  out.set_pinning(settings.pinning);
  out.set_batch_size(settings.batch_size);
  out.set_linger_millis(settings.linger.count());
  out.set_timeout_millis(settings.timeout.count());
  out.set_repin_after_millis(settings.repin_after.count());
  out.set_max_backlog_bytes(settings.max_backlog_bytes);
  out.set_relay(settings.relay);
  out.set_paused(paused);
  for (const auto& pin : pins) {
    wire::Pin& written = *out.add_pins();
    if (!pin) continue;
    written.set_journal_id(pin->journal_id.text());
    written.set_member_id(pin->member_id.text());
    written.set_member_name(pin->member_name);
    if (pin->position) write_position(*pin->position, *written.mutable_position());
    written.set_has_copy(pin->has_copy);
  }
  for (const Branch& branch : branches) write_branch(branch, *out.add_branches());
  return out.SerializeAsString();
}

SenderRecord SenderRecord::decode(std::string_view bytes) {
  wire::Sender in;
  if (!in.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) in.Clear();
  if (in.version() > kRecordVersion) {
    throw Error("the gateway {} is stored in format {}, and this Baton reads only {}: run a newer one",
                in.name(), in.version(), kRecordVersion);
  }
  SenderRecord record{.settings = {.name = in.name(),
                                   .receivers = {stored(Address::parse(in.receiver()))},
                                   .addresses = {in.addresses().begin(), in.addresses().end()},
                                   .dispatcher_threads = in.dispatcher_threads(),
                                   .order_by = stored(order_by_named(in.order_by())),
                                   .pinning = in.pinning(),
                                   .batch_size = in.batch_size(),
                                   .linger = Duration(in.linger_millis()),
                                   .timeout = Duration(in.timeout_millis()),
                                   .repin_after = Duration(in.repin_after_millis()),
                                   .max_backlog_bytes = in.max_backlog_bytes(),
                                   .relay = in.relay()},
                      .paused = in.paused()};
  for (const std::string& more : in.more_receivers())
    record.settings.receivers.push_back(stored(Address::parse(more)));
  record.settings.check();
  for (const wire::Pin& pin : in.pins()) {
    auto& read = record.pins.emplace_back();
    if (pin.journal_id().empty()) continue;
    read = {stored(JournalId::parse(pin.journal_id())), stored(MemberId::parse(pin.member_id())),
            pin.member_name(), read_position(pin), pin.has_copy()};
  }
  for (const wire::Branch& branch : in.branches()) record.branches.push_back(stored(read_branch(branch)));
  // The first release wrote this row, and may have sent any message of the backlog under this ID.
  if (record.branches.empty()) record.branches.push_back({.id = stored(BranchId::parse(in.id()))});
  record.pins.resize(record.pins_needed());
  return record;
}

}  // namespace baton::gateway
