#include "member/survey.h"

#include <set>
#include <utility>

namespace baton {

Survey::Survey(const MemberContext& context, std::function<void(Situation)> done)
    : context_(context), done_(std::move(done)), situation_(situation_of(context.ha, context.process)) {
  context_.quorum().read(lifetime_.guard([this](QuorumRead read) { on_read(std::move(read)); }));
}

void Survey::on_read(QuorumRead read) {
  std::set<Address> addresses(context_.ha.peers.begin(), context_.ha.peers.end());
  for (const Registration& member : read.view ? read.view->members : std::vector<Registration>{}) {
    const auto& address = member.endpoints.member;
    if (address && address != context_.claimant.self.endpoints.member) addresses.insert(*address);
  }
  situation_.read = std::move(read);
  for (const Address& address : addresses) situation_.peers.push_back({address});
  for (Peer& peer : situation_.peers) ask(peer);
  for (Peer& remote : situation_.remotes) ask(remote);  // The settings name at least one.
}

void Survey::ask(Peer& peer) {
  probes_.push_back(probe(context_.loop(), context_.dialer, peer.address, {context_.ha.group},
                          context_.ha.failure_timeout,
                          [this, &peer](ProbeAnswer answer, std::unique_ptr<net::Link> /*link*/) {
                            peer.answer = std::move(answer);
                            if (++answered_ == probes_.size())
                              std::exchange(done_, nullptr)(std::move(situation_));
                          }));
}

}  // namespace baton
