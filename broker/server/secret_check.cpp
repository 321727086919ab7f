#include "broker/server/secret_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/digest.h"
#include "broker/server/secret_check.pb.h"

namespace baton {
namespace {

namespace frames = wire::secret_check;

void add_digests(frames::Answer& answer, const std::string& nonce, const std::string& key,
                 const Secrets& secrets) {
  const auto digest = [&](const std::string& secret) {
    return secret.empty() ? "" : sha256(nonce + key + secret);
  };
  frames::Digests& digests = (*answer.mutable_secrets())[key];
  digests.set_current(digest(secrets.current));
  if (secrets.old) digests.set_old(digest(*secrets.old));
}

void read_answer(const frames::Answer& answer, MemberSecrets& member) {
  for (const auto& entry : answer.secrets()) {
    const frames::Digests& digests = entry.second;
    member.digests[entry.first] = {digests.current(),
                                   digests.has_old() ? std::optional(digests.old()) : std::nullopt};
  }
  member.gateway_obstacles.assign(answer.gateway_obstacles().begin(), answer.gateway_obstacles().end());
  member.zookeeper_refuses = answer.zookeeper_refuses();
  member.error.clear();
}

}  // namespace

// This member's answer. It dials its gateways' receivers first, since only a handshake shows whether another
// site has the same new secret.
class SecretCheck::OwnAnswer {
 public:
  // `done` may destroy it.
  OwnAnswer(const Sources& sources, const std::string& nonce, std::function<void(const frames::Answer&)> done)
      : done_(std::move(done)) {
    const config::Settings& settings = sources.settings;
    add_digests(answer_, nonce, kGroupSecretKey, settings.ha ? settings.ha->secrets() : Secrets{});
    add_digests(answer_, nonce, kZooKeeperSecretKey, sources.member.zookeeper_secrets());
    answer_.set_zookeeper_refuses(settings.ha &&
                                  sources.member.zookeeper_secrets() != settings.ha->zookeeper_secrets());
    add_digests(answer_, nonce, kGatewaySecretKey, settings.gateway.secrets());
    waits_.push_back(sources.loop.after(0ms, [this] { count_down(); }));
    for (const gateway::GatewayStatus& status : sources.gateways.list()) {
      for (const Address& address : status.record.settings.receivers) {
        waits_.push_back(sources.gateway_dialer.dial(
            address, net::Purpose::kGateway, {}, kGatewayTimeout,
            [this, name = status.record.settings.name, address](const net::DialResult& result) {
              on_dialled(name, address, result);
              count_down();
            }));
      }
    }
  }

 private:
  // Of a receiver's several addresses, only its live member's takes connections.
  void on_dialled(const std::string& gateway, const Address& address, const net::DialResult& result) {
    const std::string receiver = fmt::format("The receiver of gateway {} at {}", gateway, address.text());
    if (!result.link && result.failure != net::DialFailure::kRejected) {
      unreached_[gateway] = fmt::format("{} could not be asked: {}.", receiver, result.cause);
      return;
    }
    reached_.insert(gateway);
    if (!result.link) answer_.add_gateway_obstacles(fmt::format("{} refuses: {}.", receiver, result.cause));
    if (result.by_old_secret)
      answer_.add_gateway_obstacles(receiver + ", or this site, lacks the new gateway.secret.");
  }

  void count_down() {
    if (++ended_ < waits_.size()) return;
    for (const auto& [gateway, obstacle] : unreached_)
      if (!reached_.contains(gateway)) answer_.add_gateway_obstacles(obstacle);
    std::exchange(done_, nullptr)(frames::Answer(answer_));
  }

  std::function<void(const frames::Answer&)> done_;
  frames::Answer answer_;
  std::set<std::string> reached_;
  std::map<std::string, std::string> unreached_;
  std::vector<Handle> waits_;
  std::size_t ended_ = 0;
};

class SecretCheck::Survey {
 public:
  // `done` may destroy it.
  void start(const Sources& sources, std::function<void(const std::vector<MemberSecrets>&)> done) {
    done_ = std::move(done);
    self_ = {.member_id = sources.member.identity().member_id, .secrets = {sources.settings.name}};
    away_ = sources.member.status().group.away;
    question_.set_nonce(Uuid::random().text());
    own_answer_.emplace(sources, question_.nonce(), [this](const frames::Answer& answer) {
      read_answer(answer, self_.secrets);
      on_ended(self_, "");
    });
    deadline_ = sources.loop.after(kMemberTimeout, [this] { finish(); });
    const auto& ha = sources.settings.ha;
    if (!ha) return;

    for (const Address& address : ha->peers) asked_[address].secrets.name = address.text();
    for (const Address& address : ha->site.remote) asked_[address].secrets = {address.text(), true};
    if (const auto& view = sources.member.quorum_view()) {
      for (const Registration& member : view->members) {
        if (!member.endpoints.member || member.member_id == self_.member_id) continue;
        asked_[*member.endpoints.member] = {.member_id = member.member_id, .secrets = {member.name}};
      }
    }
    for (auto& [address, asked] : asked_) {
      asked.secrets.error = "no answer in " + format_duration(kMemberTimeout);
      asked.dial = sources.member_dialer.dial(
          address, net::Purpose::kSecretCheck, {ha->group}, kMemberTimeout,
          [this, &one = asked](net::DialResult result) { on_dialled(one, std::move(result)); });
    }
  }

 private:
  struct Asked {
    std::optional<MemberId> member_id;
    MemberSecrets secrets;
    Handle dial;
    std::unique_ptr<net::Link> link;
  };

  void on_dialled(Asked& asked, net::DialResult result) {
    if (!result.link) return on_ended(asked, result.cause);
    asked.link = std::move(result.link);
    asked.member_id = asked.link->peer().member_id;
    asked.secrets.name = asked.link->peer().name;
    asked.link->send(question_.SerializeAsString());
    asked.link->receive({[this, &asked](std::string_view frame) {
                           frames::Answer answer;
                           if (!answer.ParseFromArray(frame.data(), static_cast<int>(frame.size())))
                             return on_ended(asked, "its answer is malformed");
                           read_answer(answer, asked.secrets);
                           on_ended(asked, "");
                         },
                         [this, &asked](const std::string& cause) { on_ended(asked, cause); }});
  }

  void on_ended(Asked& asked, const std::string& error) {
    asked.secrets.error = error;
    asked.link.reset();
    if (++ended_ > asked_.size()) finish();
  }

  // A member may have been asked at two addresses, and counts once.
  void finish() {
    std::vector<MemberSecrets> members{self_.secrets};
    std::set<MemberId> listed{*self_.member_id};
    for (const bool answered : {true, false}) {
      for (const auto& [address, asked] : asked_) {
        if (asked.secrets.error.empty() == answered &&
            (!asked.member_id || listed.insert(*asked.member_id).second))
          members.push_back(asked.secrets);
      }
    }
    for (const message::FollowerReport& member : away_) {
      if (std::ranges::count(members, member.name, &MemberSecrets::name) == 0)
        members.push_back(
            {.name = member.name, .error = "it is away. If it is gone for good, run `baton member forget`"});
    }
    std::ranges::sort(members.begin() + 1, members.end(), {}, &MemberSecrets::name);
    std::exchange(done_, nullptr)(members);
  }

  std::function<void(const std::vector<MemberSecrets>&)> done_;
  frames::Question question_;
  Asked self_;
  std::optional<OwnAnswer> own_answer_;
  std::map<Address, Asked> asked_;
  std::vector<message::FollowerReport> away_;
  std::size_t ended_ = 0;
  Handle deadline_;
};

struct SecretCheck::Asker {
  std::unique_ptr<net::Link> link;
  Handle deadline;
  std::optional<OwnAnswer> answer;
};

SecretCheck::SecretCheck(const Sources& sources) : sources_(sources) {}

SecretCheck::~SecretCheck() = default;

void SecretCheck::ask_all(std::function<void(const std::vector<MemberSecrets>&)> done) {
  const auto survey = surveys_.emplace(surveys_.end());
  survey->start(sources_, [this, survey, done = std::move(done)](const std::vector<MemberSecrets>& members) {
    surveys_.erase(survey);
    done(members);
  });
}

void SecretCheck::accept(std::unique_ptr<net::Link> link) {
  if (askers_.size() >= kMaxAtOnce) return;
  const auto asker = askers_.emplace(askers_.end());
  const auto drop = [this, asker] { askers_.erase(std::list<Asker>::iterator(asker)); };
  const auto on_question = [this, asker, drop](std::string_view frame) {
    frames::Question question;
    if (asker->answer || !question.ParseFromArray(frame.data(), static_cast<int>(frame.size())))
      return drop();
    asker->answer.emplace(sources_, question.nonce(), [asker, drop](const frames::Answer& answer) {
      asker->link->send(answer.SerializeAsString());
      asker->link->finish();
      drop();
    });
  };
  asker->link = std::move(link);
  asker->deadline = sources_.loop.after(kMemberTimeout, drop);
  asker->link->receive({on_question, [drop](const std::string& /*cause*/) { drop(); }});
}

}  // namespace baton
