#include "broker/access/login_tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/digest.h"
#include "base/ids.h"

namespace baton {

std::string LoginTokens::issue(Holder holder, Instant now) {
  issued_.remove_if([now](const Issued& issued) { return issued.ends_at <= now; });
  std::string token = fmt::format("{:016x}{:016x}{:016x}", random_number(), random_number(), random_number());
  issued_.push_back({sha256(token), std::move(holder), now + kLifetime});
  make_room();
  return token;
}

void LoginTokens::make_room() {
  std::map<std::string_view, std::size_t> counts;
  std::size_t most = 0;
  for (const Issued& issued : issued_) most = std::max(most, ++counts[issued.holder.user]);
  if (most <= kMaxForOneUser && issued_.size() <= kMaxInAll) return;
  issued_.erase(std::ranges::find_if(
      issued_, [&](const Issued& issued) { return counts[issued.holder.user] == most; }));
}

std::optional<std::string> LoginTokens::user_of(std::string_view token, Instant now) const {
  const auto found = std::ranges::find(issued_, sha256(token), &Issued::digest);
  if (found == issued_.end() || found->ends_at <= now) return std::nullopt;
  return found->holder.user;
}

void LoginTokens::end(std::string_view token) {
  issued_.remove_if([digest = sha256(token)](const Issued& issued) { return issued.digest == digest; });
}

void LoginTokens::end_unless(const std::function<bool(const Holder&)>& still_valid) {
  issued_.remove_if([&](const Issued& issued) { return !still_valid(issued.holder); });
}

}  // namespace baton
