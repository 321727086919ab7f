#include "quorum/zookeeper_layout.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace baton::zk {
namespace {

// Entries beyond this many are not read.
constexpr std::size_t kMaxRegistryEntries = 64;
// Versions count up from 0, and -1 matches any.
constexpr std::int32_t kImpossibleZnodeVersion = -2;

}  // namespace

// One read. Requests go out in rounds, until the replies make a whole view.
class Layout::Reading : public std::enable_shared_from_this<Reading> {
 public:
  Reading(const Layout& layout, Session& session, std::function<void(QuorumRead)> done)
      : layout_(layout), session_(session), done_(std::move(done)) {}

  void start(const std::optional<QuorumView>& guess) {
    session_.sync(keep("sync"));
    // Only watch() reports that a znode is created. get() and list() leave no watch on one that is missing.
    session_.watch(layout_.record(), keep("record's watch"));
    session_.watch(layout_.members(), keep("registry's watch"));
    session_.list(layout_.members(), keep(layout_.members()));
    fetch(layout_.record());
    if (!guess) return;
    if (guess->record && !guess->record->lock.empty()) fetch(layout_.lock(guess->record->lock));
    for (const Registration& member : guess->members) fetch(layout_.member(member.member_id.text()));
  }

 private:
  Session::OnReply keep(std::string key) {
    ++awaited_;
    return [self = shared_from_this(), key = std::move(key)](Reply reply) {
      self->replies_[key] = std::move(reply);
      if (--self->awaited_ == 0) self->end_round();
    };
  }

  // The reply if the znode was read and exists. If it was not read yet, the next round does so.
  const Reply* fetch(const std::string& path) {
    const auto found = replies_.find(path);
    if (found == replies_.end()) session_.get(path, keep(path));
    return found != replies_.end() && found->second.code == Code::kOk ? &found->second : nullptr;
  }

  void end_round() {
    QuorumRead read;
    try {
      read.view = assemble();
    } catch (const Error& error) {
      read.error = error.what();
    }
    if (awaited_ == 0) done_(std::move(read));
  }

  QuorumView assemble() {
    for (const auto& [key, reply] : replies_) {
      const bool closed_entry = reply.code == Code::kDenied && key.starts_with(layout_.member(""));
      if (reply.code != Code::kOk && reply.code != Code::kNoNode && !closed_entry)
        throw Error("{}", layout_.error_of(reply));
    }

    QuorumView view;
    view.record = decoded(layout_.record(), decode_record);
    if (view.record) view.znode_version = replies_.at(layout_.record()).version;
    if (view.record && !view.record->lock.empty())
      view.holder = decoded(layout_.lock(view.record->lock), decode_registration);

    auto& entries = replies_.at(layout_.members()).children;
    std::ranges::sort(entries);
    entries.resize(std::min(entries.size(), kMaxRegistryEntries));
    for (const std::string& entry : entries) {
      try {
        if (auto member = decoded(layout_.member(entry), decode_registration))
          view.members.push_back(std::move(*member));
      } catch (const Error& error) {
        // The registry only helps to find members, so one bad entry must not stop a failover.
        log::debug("{}", error.what());
      }
    }
    return view;
  }

  template <typename Value>
  std::optional<Value> decoded(const std::string& path, Value (*decode)(std::string_view)) {
    const Reply* reply = fetch(path);
    try {
      return reply == nullptr ? std::nullopt : std::optional(decode(reply->data));
    } catch (const Error& error) {
      throw Error("cannot use {} in ZooKeeper: {}", path, error.what());
    }
  }

  const Layout& layout_;
  Session& session_;
  std::function<void(QuorumRead)> done_;
  std::map<std::string, Reply> replies_;
  std::size_t awaited_ = 0;
};

Layout::Layout(std::string_view chroot, const std::string& group) {
  while (chroot.ends_with('/')) chroot.remove_suffix(1);
  group_ = fmt::format("{}/baton/{}", chroot, group);
}

void Layout::read(Session& session, const std::optional<QuorumView>& guess,
                  std::function<void(QuorumRead)> done) const {
  std::make_shared<Reading>(*this, session, std::move(done))->start(guess);
}

void Layout::claim(Session& session, const Claim& claim, std::function<void(ClaimResult)> done) const {
  using enum Step::Kind;
  const auto denied = std::make_shared<bool>(false);
  std::vector<Step> steps;
  if (const auto& expected = claim.expected.record) {
    // A record that was deleted and created again counts its versions from zero, but has another child.
    steps.push_back({kCheck, record() + "/" + expected->incarnation});
    if (claim.expected.holder) steps.push_back({kDelete, lock(expected->lock)});
    steps.push_back({kSet, record(), encode(claim.record), claim.expected.znode_version});
  } else {
    create_folders(session, [denied] { *denied = true; });
    steps.push_back({kCreate, record(), encode(claim.record)});
    steps.push_back({kCreate, record() + "/" + claim.record.incarnation});
  }
  if (!claim.record.lock.empty())
    steps.push_back({kCreateEphemeral, lock(claim.record.lock), encode(claim.holder)});

  session.write(steps, [this, &session, denied, done = std::move(done)](const Reply& reply) {
    if (reply.code == Code::kOk) return done({ClaimOutcome::kWon});
    if (reply.code == Code::kUnknown) return done({ClaimOutcome::kUnknown, error_of(reply)});
    if (reply.code == Code::kDenied || (reply.code == Code::kNoNode && *denied))
      return done({ClaimOutcome::kLost, error_of({Code::kDenied})});
    // Someone may have deleted the locks' folder while it was empty, which would fail every claim.
    if (reply.code == Code::kNoNode) session.create_folder(locks(), Access::kGroup, nullptr);
    done({ClaimOutcome::kLost, "the record or its lock changed meanwhile"});
  });
}

// A write that needs every permission that a claim needs, and whose last step cannot succeed. ZooKeeper
// checks the ACL before the version, so a conflict shows that all was allowed.
void Layout::rehearse(Session& session, const Record& current, Done done) const {
  using enum Step::Kind;
  const std::string child = record() + "/" + current.incarnation;
  const std::string trial_lock = lock(Uuid::random().text());
  const auto on_reply = [this, &session, child, done = std::move(done)](const Reply& reply) {
    if (reply.code == Code::kConflict) return done("");
    if (reply.code == Code::kDenied) {
      return done(fmt::format(
          "ZooKeeper denies writes under {}: check ha.zookeeper_secret and the ACLs there", group_));
    }
    if (reply.code != Code::kNoNode) return done(error_of(reply));
    // Creates the folder again if it was deleted, as claim() does.
    session.create_folder(locks(), Access::kGroup, nullptr);
    done(fmt::format("ZooKeeper lacks {} or {}", child, locks()));
  };
  session.write({{kCheck, child},
                 {kCreateEphemeral, trial_lock},
                 {kDelete, trial_lock},
                 {kSet, record(), "", kImpossibleZnodeVersion}},
                on_reply);
}

void Layout::release(Session& session, const std::string& name) const {
  session.write({{Step::Kind::kDelete, lock(name)}}, nullptr);
}

void Layout::enter(Session& session, const Registration& registration, Done done) const {
  const auto denied = std::make_shared<bool>(false);
  create_folders(session, [denied] { *denied = true; });
  const Step create{Step::Kind::kCreateEphemeral, member(registration.member_id.text()),
                    encode(registration)};
  const auto finish = [this, denied, done = std::move(done)](const Reply& reply) {
    done(reply.code == Code::kNoNode && *denied ? error_of({Code::kDenied}) : error_of(reply));
  };
  session.write({create}, [&session, create, finish](const Reply& reply) {
    if (reply.code != Code::kConflict) return finish(reply);
    session.write({{Step::Kind::kDelete, create.path}, create},
                  [&session, create, finish](const Reply& second) {
                    // The old entry may have expired in between.
                    second.code == Code::kNoNode ? session.write({create}, finish) : finish(second);
                  });
  });
}

void Layout::leave(Session& session, const MemberId& id, Done done) const {
  session.write({{Step::Kind::kDelete, member(id.text())}},
                [this, done = std::move(done)](const Reply& reply) {
                  done(reply.code == Code::kNoNode ? "" : error_of(reply));
                });
}

void Layout::create_folders(Session& session, const Task& on_denied) const {
  const auto note = [on_denied](const Reply& reply) {
    if (reply.code == Code::kDenied) on_denied();
  };
  // Groups with other secrets add their folders here too. ZooKeeper lets the parent's ACL decide who may
  // delete a znode, and deletes none that has children.
  for (const auto& folder : shared_folders()) session.create_folder(folder, Access::kShared, note);
  for (const auto& folder : {group_, locks(), members()}) session.create_folder(folder, Access::kGroup, note);
  protect(session);
}

void Layout::protect(Session& session) const {
  if (!session.has_secret()) return;
  for (const auto& path : {group_, locks(), members(), record()}) session.protect(path, Access::kGroup);
  // A claim checks the record's child, which takes the permission to read it.
  session.list(record(), [this, &session](const Reply& reply) {
    for (const std::string& child : reply.children) session.protect(record() + "/" + child, Access::kGroup);
  });
  // An ACL that an operator has set stays. So does one of another group's, since ZooKeeper denies the change.
  for (const std::string& folder : shared_folders()) {
    session.read_access(folder, [&session, folder](const Reply& reply) {
      if (reply.shared) session.protect(folder, Access::kShared);
    });
  }
}

std::vector<std::string> Layout::shared_folders() const {
  std::vector<std::string> folders;
  for (auto slash = group_.find('/', 1); slash != std::string::npos; slash = group_.find('/', slash + 1))
    folders.push_back(group_.substr(0, slash));
  return folders;
}

std::string Layout::error_of(const Reply& reply) const {
  if (reply.code == Code::kOk) return {};
  if (reply.code != Code::kDenied) return "a request to ZooKeeper failed: " + reply.cause;
  return fmt::format(
      "ZooKeeper denies access to {}, which another secret protects. Give this member the "
      "ha.zookeeper_secret "
      "that the others have or, if it was changed here, set ha.old_zookeeper_secret to the earlier one. Then "
      "run `baton config reload` if the member runs. If nobody has that secret any more, follow "
      "\"ZooKeeper's "
      "secret is lost\" in the runbook",
      group_);
}

}  // namespace baton::zk
