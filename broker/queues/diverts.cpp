#include "broker/queues/diverts.h"

#include <algorithm>
#include <utility>

#include "broker/message/address.h"
#include "broker/queues/stored.pb.h"

namespace baton::queues {

std::string encode_divert(const Divert& divert) {
  stored::Divert row;
  row.set_from(divert.from);
  row.set_to(divert.to);
  row.set_selector(divert.selector);
  row.set_exclusive(divert.exclusive);
  row.set_kind(static_cast<std::uint32_t>(divert.kind));
  return row.SerializeAsString();
}

std::optional<Divert> decode_divert(std::string_view value) {
  stored::Divert row;
  if (!row.ParseFromString(std::string(value)) ||
      row.kind() > static_cast<std::uint32_t>(AddressKind::kTopic))
    return std::nullopt;
  return Divert{row.from(), row.to(), row.selector(), row.exclusive(), static_cast<AddressKind>(row.kind())};
}

const Divert* Diverts::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second.divert;
}

DivertsByName Diverts::all() const {
  DivertsByName all;
  for (const auto& [name, entry] : by_name_) all.emplace_hint(all.end(), name, entry.divert);
  return all;
}

void Diverts::set(const std::string& name, const Divert& divert, Filter filter) {
  erase(name);
  by_source_[divert.from].push_back(&(by_name_[name] = {divert, std::move(filter)}));
}

void Diverts::erase(const std::string& name) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return;
  const std::string& from = found->second.divert.from;
  std::erase(by_source_[from], &found->second);
  if (by_source_[from].empty()) by_source_.erase(from);
  by_name_.erase(found);
}

bool Diverts::follow(std::string_view address, const Message* message, std::vector<const Divert*>& taken) {
  if (is_temporary(address)) return false;
  std::vector<Entry*> matching;
  by_source_.for_each_match(address, [&](const std::vector<Entry*>& entries) {
    for (Entry* entry : entries)
      if (message == nullptr || !entry->filter || entry->filter(*message, 0)) matching.push_back(entry);
  });
  const bool exclusive = message != nullptr && std::ranges::any_of(matching, [](const Entry* entry) {
                           return entry->divert.exclusive;
                         });
  for (Entry* entry : matching)
    if ((!exclusive || entry->divert.exclusive) &&
        std::exchange(entry->last_taken, message_number_) != message_number_)
      taken.push_back(&entry->divert);
  return exclusive;
}

}  // namespace baton::queues
