#include "tests/replication/gateway/scripted_site.h"

#include <gtest/gtest.h>

#include <utility>

namespace baton::gateway {

class ScriptedSite::LinkEnd final : public net::Link {
 public:
  LinkEnd(ScriptedSite& site, net::Identity peer) : site_(site), peer_(std::move(peer)) {
    site_.link_ends_.push_back(this);
  }
  ~LinkEnd() override {
    std::erase(site_.link_ends_, this);
    close_other_();
  }

  void lead_to(LinkEnd& other) {
    net::EventLoop& loop = site_.loop_;
    send_ = [&loop, deliver = other.lifetime_.guard([&other](const std::string& frame) {
      if (const auto on_frame = other.handlers_.on_frame) on_frame(frame);
    })](const std::string& frame) { loop.post([deliver, frame]() mutable { deliver(frame); }); };
    close_other_ = [&loop, close = other.lifetime_.guard([&other] {
      if (const auto on_closed = other.handlers_.on_closed) on_closed("closed");
    })] { loop.post(close); };
  }
  void cut() {
    send_ = [](const std::string&) {};
    close_other_();
  }

  void receive(Handlers handlers) override { handlers_ = std::move(handlers); }
  void send(std::string frame) override {
    if (!site_.loses_answers) send_(frame);
  }
  void finish() override { handlers_ = {}; }
  [[nodiscard]] const net::Identity& peer() const override { return peer_; }
  [[nodiscard]] Instant last_heard() const override { return site_.loop_.now(); }

 private:
  ScriptedSite& site_;
  net::Identity peer_;
  Handlers handlers_;
  std::function<void(const std::string&)> send_;
  Task close_other_;
  Lifetime lifetime_;
};

void ScriptedSite::create_gateway(std::vector<ScriptedSite*> receivers) {
  behind_address = std::move(receivers);
  directory.sender = {
      {.name = "up", .receivers = {{"far", 1}}, .dispatcher_threads = 2, .batch_size = 3, .linger = 0ms},
      false,
      Pins(1)};
  start();
}

void ScriptedSite::start() {
  stop();
  opening_ =
      Activation{{.token = random_number()}, identity().member_id, identity().name, {}, Cause::kStandalone};
  site_.branches = {};
  receiver_.emplace(loop_, static_cast<Tables&>(*this), site_, static_cast<Inbox&>(*this));
  if (!directory.sender) return;
  const Branch branch{BranchId::random(), directory.next_sequence, directory.journal.journal_id,
                      loop_.wall_time()};
  site_.branches.begin("up", branch);
  if (!directory.sender->branches.empty()) directory.sender->note_last_served(directory.journal.history);
  directory.sender->begin_branch(branch, directory.backlog.empty());
  sender.emplace(loop_, static_cast<SenderContext&>(*this), *directory.sender, 1);
  for (const auto& [sequence, message] : directory.backlog) sender->add(message);
}

void ScriptedSite::stop() {
  running_.renew();
  sender.reset();
  receiver_.reset();
}

void ScriptedSite::publish(const std::string& body) {
  const std::uint64_t sequence = directory.next_sequence++;
  // All at one time, so that no clock helps the receiver.
  sender->add(directory.backlog[sequence] = {sequence, static_cast<std::uint8_t>(body.front()),
                                             from_millis(1), body.size(),
                                             [body](FeatureLevel /*level*/) { return body; }});
}

void ScriptedSite::cut_links() {
  for (LinkEnd* end : link_ends_) end->cut();
}

void ScriptedSite::store(const SenderRecord& record, Task committed) {
  directory.sender = record;
  write({}, std::move(committed));
}

std::unique_ptr<Dispatcher> ScriptedSite::make_dispatcher() {
  return std::make_unique<LinkDispatcher>(loop_, static_cast<net::Dialer&>(*this));
}

std::string ScriptedSite::take(const Batch& batch, std::function<void(const Undelivered&)> committed,
                               Task /*retry*/) {
  for (const Item& item : batch.items)
    (item.may_be_repeat ? directory.parked : directory.received).emplace_back(item.message);
  write(batch.marks, [committed = std::move(committed)] { committed({}); });
  return {};
}

void ScriptedSite::write(const Changes& changes, Task committed) {
  auto& rows = directory.rows;
  changes.for_each([&rows](const Change& change) {
    const std::string key(change.key);
    if (change.operation == Operation::kPut) rows[key] = change.value;
    if (change.operation == Operation::kErase) rows.erase(key);
    if (change.operation == Operation::kEraseRange)
      rows.erase(rows.lower_bound(key), rows.lower_bound(std::string(change.value)));
  });
  JournalState& journal = directory.journal;
  if (opening_) opening_->first_index = journal.last + 1;
  journal.extend({}, std::exchange(opening_, std::nullopt));
  journal.committed = journal.last;
  if (committed) loop_.post(running_.guard(std::move(committed)));
}

void ScriptedSite::scan(Scan scan, std::function<void(Rows)> done) {
  Rows found;
  const auto& rows = directory.rows;
  for (auto row = rows.lower_bound(scan.from); row != rows.end() && row->first < scan.to; ++row)
    found.rows.push_back({row->first, row->second});
  loop_.post(running_.guard([found = std::move(found), done = std::move(done)] { done(found); }));
}

void ScriptedSite::get(Table /*table*/, std::vector<std::string> /*keys*/,
                       std::function<void(Values)> /*done*/) {
  ADD_FAILURE() << "a receiver only scans";
}

Handle ScriptedSite::dial(const Address& /*address*/, net::Purpose /*purpose*/,
                          const net::Expectation& expected, Duration /*timeout*/,
                          std::function<void(net::DialResult)> done) {
  return loop_.after(0ms, [this, expected, done = std::move(done)] {
    ScriptedSite& other = *behind_address.at(dials_++ % behind_address.size());
    if (!other.receiver_) return done({.cause = "connection refused"});
    const net::Identity met = other.identity();
    if (expected.journal_id.value_or(met.journal_id) != met.journal_id ||
        expected.member_id.value_or(met.member_id) != met.member_id)
      return done({.failure = net::DialFailure::kWrongPeer, .cause = "wrong peer", .met = met});
    auto near = std::make_unique<LinkEnd>(*this, met);
    auto far = std::make_unique<LinkEnd>(other, identity());
    near->lead_to(*far);
    far->lead_to(*near);
    other.receiver_->accept(std::move(far));
    done({.link = std::move(near)});
  });
}

net::Identity ScriptedSite::identity() const {
  return {"", "site", directory.journal.marks.member_id, directory.journal.journal_id};
}

}  // namespace baton::gateway
