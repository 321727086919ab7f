#include "replication/gateway/receiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/text.h"
#include "net/handshake.h"
#include "replication/gateway/fingerprint.h"
#include "replication/gateway/frames.h"
#include "replication/gateway/known_branches.h"
#include "replication/gateway/lane_marks.h"

namespace baton::gateway {
namespace {

constexpr const char* kUnreadableMarks =
    "its marks for this sender are damaged, or were written by a newer Baton";

std::optional<Branch> branch_opened_by(const wire::Open& open) {
  const auto id = BranchId::parse(open.sender_id());
  if (!id) return std::nullopt;
  const auto branch = open.has_branch() ? read_branch(open.branch()) : Branch{.id = *id};
  return branch && branch->id == id ? branch : std::nullopt;
}

}  // namespace

// One branch of another site's sender. Several copies of that site may bring it at once.
struct Receiver::Source {
  LaneMarks marks;
  IncomingStatus status;
  bool loaded = false;
  std::string refusal;  // Why it cannot be received.
};

// One link from a dispatcher of another site.
class Receiver::Connection {
 public:
  Connection(Receiver& receiver, std::unique_ptr<net::Link> link)
      : receiver_(receiver), link_(std::move(link)) {}

  void start() {
    link_->receive({.on_frame = [this](std::string_view bytes) { on_frame(bytes); },
                    .on_closed = [this](const std::string&) { end(); }});
    watch();
  }

  [[nodiscard]] const std::shared_ptr<Source>& source() const { return source_; }

  void refuse(const std::string& cause, bool other_copy = false) {
    receiver_.warnings_.warn(receiver_.loop_.now(), fmt::format("refused a gateway link from {}: {}",
                                                                net::describe(link_->peer()), cause));
    wire::Frame frame;
    frame.mutable_refusal()->set_cause(cause);
    frame.mutable_refusal()->set_other_copy(other_copy);
    link_->send(frame.SerializeAsString());
    link_->finish();
    end();
  }

  // Answers the Open, now that the branch's marks are loaded.
  void on_loaded() {
    if (!source_->refusal.empty()) return refuse(source_->refusal);
    answered_ = true;
    announce_branches();
    apply_waiting();
  }

  void announce_branches() {
    knows_our_branches_ = false;
    beat();
  }

 private:
  void apply_waiting() {
    while (answered_ && !waiting_.empty() && waits_for_.empty()) {
      if (apply(waiting_.front())) waiting_.pop_front();
    }
  }

  void on_frame(std::string_view bytes) {
    wire::Frame frame = parse_frame(bytes);
    if (!source_) return on_open(frame.open());
    if (frame.has_heartbeat()) return beat();
    const auto& items = frame.batch().items();
    if (items.empty() ||
        std::ranges::any_of(items, [](const wire::Item& item) { return item.lane() >= kLanes; }))
      return refuse("it sent a frame that makes no sense");
    const auto count = static_cast<std::size_t>(items.size());
    if (count > SenderSettings::kMaxBatchSize ||
        bytes.size() > (count == 1 ? kMaxLoneMessageBytes : kMaxBatchBytes))
      return refuse("it sent a batch that is too large");
    if (++unanswered_ > kMaxBatchesInFlight) return refuse("it has too many batches in flight");
    waiting_.push_back(std::move(*frame.mutable_batch()));
    apply_waiting();
  }

  void on_open(const wire::Open& open) {
    const auto branch = branch_opened_by(open);
    const JournalState& journal = receiver_.site_.journal();
    const std::string name = open.sender_name().substr(0, SenderSettings::kMaxNameBytes);
    if (open.version() != kProtocolVersion) {
      return refuse(
          fmt::format("the sender speaks gateway protocol {} and the receiver {}; upgrade the older Baton",
                      open.version(), kProtocolVersion));
    }
    if (!branch) return refuse("it named no sender");
    const auto current = BranchId::parse(open.current_branch_id());
    if (current && receiver_.site_.branches.is_current(*current)) {
      return refuse(
          fmt::format("{}. Name one with `baton gateway update {} --receiver`, or delete the gateway",
                      kSameJournal, printable(name)));
    }
    // A copy of this journal that names no branch is refused, because its messages would be dropped as having
    // been here before.
    if (!branch->journal_id && link_->peer().journal_id == journal.journal_id) {
      return refuse(
          fmt::format("{}. If one is a copy, stop it and run `baton journal detach` on it", kSameJournal));
    }
    if (const auto pinned = read_position(open); pinned && journal.position_of(pinned->index) != pinned)
      return refuse("it is pinned to another copy of this journal", true);

    from_ = {branch->fingerprint != 0 ? branch->fingerprint : fingerprint_of(link_->peer()),
             branch->journal_id.has_value()};
    if (branch->adoption) {
      from_.adoption_tag = branch->adoption->tag;
      from_.detached = branch->adoption->journal_id != link_->peer().journal_id;
    }
    source_ = receiver_.source_for(link_->peer(), *branch, name);
    if (source_->loaded) on_loaded();
  }

  bool apply(const wire::Batch& sent) {
    LaneMarks marks = source_->marks;  // A copy, since the marks move only if the inbox takes the batch.
    Inbox::Batch batch{.from = {link_->peer().journal_id, fingerprint_of(link_->peer())}};
    if (from_.names_branch) batch.branch = source_->status.branch;
    for (const wire::Item& item : sent.items()) {
      const auto verdict = marks.advance(static_cast<std::uint8_t>(item.lane()), item.sequence(),
                                         from_millis(item.taken_at_millis()), from_);
      if (verdict != LaneMarks::Verdict::kRepeat)
        batch.items.push_back({item.message(), item.sequence(), verdict == LaneMarks::Verdict::kUnsure});
    }
    batch.marks = marks.take_changes();

    auto committed = [&receiver = receiver_, source = source_,
                      answer = lifetime_.guard([this](const Undelivered& undelivered) {
                        acknowledge(undelivered);
                      })](const Undelivered& undelivered) mutable {
      receiver.counters_.undelivered.add(undelivered);
      answer(undelivered);
    };
    waits_for_ =
        receiver_.inbox_.take(batch, receiver_.lifetime_.guard(std::move(committed)), lifetime_.guard([this] {
          waits_for_.clear();
          apply_waiting();
        }));
    if (!waits_for_.empty()) return false;

    source_->marks = std::move(marks);
    source_->status.received += batch.items.size();
    receiver_.counters_.received += batch.items.size();
    receiver_.counters_.repeats += sent.items().size() - batch.items.size();
    return true;
  }

  void acknowledge(const Undelivered& undelivered) {
    --unanswered_;
    wire::Frame frame;
    wire::Acknowledgement& acknowledgement = *frame.mutable_acknowledgement();
    acknowledgement.set_parked(static_cast<std::uint32_t>(undelivered.parked.count));
    acknowledgement.set_parked_cause(undelivered.parked.last_cause);
    acknowledgement.set_unrouted(static_cast<std::uint32_t>(undelivered.unrouted.count));
    acknowledgement.set_unrouted_address(undelivered.unrouted.last_address);
    if (const auto position = committed()) write_position(*position, *acknowledgement.mutable_position());
    link_->send(frame.SerializeAsString());
  }

  void beat() {
    if (!answered_) return;
    wire::Frame frame;
    wire::Heartbeat& heartbeat = *frame.mutable_heartbeat();
    heartbeat.set_waits_for(waits_for_);
    // A position is sent only for a new version. A sender stores each position that it hears, which moves its
    // own. Two idle sites that send to each other would otherwise write for ever.
    const auto position = committed();
    if (position && std::exchange(told_version_, position->version) != position->version)
      write_position(*position, *heartbeat.mutable_position());
    if (!std::exchange(knows_our_branches_, true)) {
      auto& ends = *heartbeat.mutable_stored()->mutable_ends();
      for (const auto& [tag, at] : receiver_.site_.branches.newest(kMaxAnnouncedBranches))
        ends[tag] = at.sequence;
    }
    link_->send(frame.SerializeAsString());
  }

  [[nodiscard]] std::optional<Position> committed() const {
    const JournalState& journal = receiver_.site_.journal();
    return journal.position_of(journal.committed);
  }

  void watch() {
    if (receiver_.loop_.now() - link_->last_heard() >= kSilenceLimit) return end();
    // On a slow line a dispatcher's heartbeats wait behind its batches. So we send one whenever bytes have
    // come, or the dispatcher would time out.
    if (source_ && std::exchange(heard_, link_->last_heard()) != link_->last_heard()) beat();
    watch_ = receiver_.loop_.after(1s, [this] { watch(); });
  }

  void end() {
    receiver_.connections_.remove_if([this](const Connection& connection) { return &connection == this; });
  }

  Receiver& receiver_;
  std::unique_ptr<net::Link> link_;
  std::shared_ptr<Source> source_;  // Null until the Open has come.
  LaneMarks::Site from_;
  bool answered_ = false;
  bool knows_our_branches_ = false;
  std::optional<Version> told_version_;
  std::deque<wire::Batch> waiting_;
  std::size_t unanswered_ = 0;
  std::string waits_for_;
  Instant heard_;
  Handle watch_;
  Lifetime lifetime_;
};

Receiver::Receiver(Scheduler& loop, Tables& tables, const LocalSite& site, Inbox& inbox)
    : loop_(loop), tables_(tables), site_(site), inbox_(inbox) {}

Receiver::~Receiver() = default;

void Receiver::accept(std::unique_ptr<net::Link> link) {
  Connection& connection = connections_.emplace_back(*this, std::move(link));
  if (connections_.size() > kMaxLinks)
    return connection.refuse(fmt::format("it has {} links already", kMaxLinks));
  connection.start();
}

void Receiver::announce_branches() {
  for (Connection& connection : connections_) connection.announce_branches();
}

std::shared_ptr<Receiver::Source> Receiver::source_for(const net::Identity& from, const Branch& branch,
                                                       const std::string& name) {
  std::erase_if(sources_, [](const auto& entry) { return entry.second.expired(); });
  LaneMarks marks(branch.origin().value_or(from.journal_id), branch.id);
  std::weak_ptr<Source>& known = sources_[marks.key_prefix()];
  if (auto source = known.lock()) {
    source->status.from = from;
    return source;
  }

  auto source = std::make_shared<Source>(Source{std::move(marks), {name, from, branch.id}});
  known = source;
  tables_.scan(source->marks.scan(), lifetime_.guard([this, source, branch](const Rows& rows) {
    if (!source->marks.load(rows)) return end_loading(source, kUnreadableMarks);
    // The marks are written again, because an entry that deletes them may be on its way to the disk.
    Changes loaded = source->marks.take_changes();
    if (!branch.journal_id) return write_and_open(source, loaded);
    load_known_branches(source, branch, std::move(loaded));
  }));
  return source;
}

void Receiver::load_known_branches(const std::shared_ptr<Source>& source, const Branch& branch,
                                   Changes marks) {
  KnownBranches known(*branch.journal_id, source->status.sender_name);
  const Scan scan = known.scan();
  tables_.scan(scan, lifetime_.guard([this, source, branch, known = std::move(known),
                                      changes = std::move(marks)](const Rows& rows) mutable {
    if (!known.load(rows)) return end_loading(source, kUnreadableMarks);
    const bool has_marks = !changes.empty();
    if (!has_marks && !branch.may_repeat && known.may_have_forgotten(branch)) {
      return end_loading(source, fmt::format("it remembers a sender's last {} starts, and {}. `baton gateway "
                                             "repin {}` sends them all the same",
                                             KnownBranches::kMaxBranches, kForgottenBranch,
                                             printable(source->status.sender_name)));
    }
    const auto connected = [&](BranchId id) {
      const auto found = sources_.find(LaneMarks(*branch.journal_id, id).key_prefix());
      return found != sources_.end() && !found->second.expired();
    };
    known.note(branch, loop_.wall_time(), connected, changes);
    write_and_open(source, changes);
  }));
}

// Writing an entry also gives the sender a log position to pin, which no earlier copy of this journal has.
void Receiver::write_and_open(const std::shared_ptr<Source>& source, const Changes& changes) {
  inbox_.write(changes, lifetime_.guard([this, source] { end_loading(source, {}); }));
}

void Receiver::end_loading(const std::shared_ptr<Source>& source, const std::string& refusal) {
  source->loaded = true;
  source->refusal = refusal;
  for (auto next = connections_.begin(); next != connections_.end();) {
    Connection& connection = *next++;  // on_loaded() may remove it from the list.
    if (connection.source() == source) connection.on_loaded();
  }
}

std::vector<IncomingStatus> Receiver::incoming() const {
  std::vector<IncomingStatus> all;
  for (const auto& [key, known] : sources_) {
    const auto source = known.lock();
    const auto links = source ? std::ranges::count(connections_, source, &Connection::source) : 0;
    if (links > 0) all.emplace_back(source->status).links = static_cast<std::size_t>(links);
  }
  return all;
}

}  // namespace baton::gateway
