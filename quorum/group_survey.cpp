#include "quorum/group_survey.h"

#include <fmt/core.h>

#include <utility>

namespace baton {

GroupSurvey::GroupSurvey(Scheduler& loop, const Ensemble& ensemble)
    : servers_(ensemble.hosts.substr(0, ensemble.hosts.find('/'))),
      chroot_(ensemble.hosts.substr(servers_.size())),
      connection_(loop, servers_, ensemble.secrets, kSessionTimeout,
                  {.on_connected = [this](bool /*resumed*/) { list_groups(); },
                   .on_lost = [this] { attempt_.renew(); },
                   .on_refused =
                       [this] {
                         result_.error = connection_.failure();
                         finished_ = true;
                       },
                   .on_change = [] {}}) {}

std::string GroupSurvey::obstacle() const {
  return connection_.session() == nullptr ? connection_.failure()
                                          : fmt::format("ZooKeeper at {} does not answer", servers_);
}

void GroupSurvey::list_groups() {
  if (finished_) return;
  result_ = {};
  awaited_ = 1;
  connection_.session()->sync([](const zk::Reply&) {});
  connection_.session()->list(chroot_ + "/baton",
                              attempt_.guard([this](const zk::Reply& reply) { on_listed(reply); }));
}

void GroupSurvey::on_listed(const zk::Reply& reply) {
  if (reply.code == zk::Code::kUnknown) result_.error = "a request to ZooKeeper failed: " + reply.cause;
  if (reply.code == zk::Code::kDenied)
    result_.error = fmt::format("ZooKeeper denies access to {}/baton", chroot_);
  for (const std::string& name : reply.children) read_group(name);
  count_answer();
}

void GroupSurvey::read_group(const std::string& name) {
  ++awaited_;
  const auto on_read = [this, name](QuorumRead read) {
    result_.groups[name] = std::move(read);
    count_answer();
  };
  // A read does not say why it failed, so the group's own folder is asked first.
  const auto on_folder = [this, name, on_read](const zk::Reply& folder) {
    if (folder.code == zk::Code::kDenied) ++result_.hidden;
    if (folder.code == zk::Code::kDenied || folder.code == zk::Code::kNoNode) return count_answer();
    const zk::Layout& layout = layouts_.try_emplace(name, chroot_, name).first->second;
    layout.read(*connection_.session(), std::nullopt, attempt_.guard(on_read));
  };
  connection_.session()->list(fmt::format("{}/baton/{}", chroot_, name), attempt_.guard(on_folder));
}

void GroupSurvey::count_answer() { finished_ = --awaited_ == 0; }

}  // namespace baton
