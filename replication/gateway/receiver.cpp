#include "replication/gateway/receiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "net/handshake.h"
#include "replication/gateway/frames.h"
#include "replication/gateway/lane_marks.h"

namespace baton::gateway {

// One sender of another site.
struct Receiver::Source {
  enum class Phase { kLoading, kReady, kUnreadable };

  LaneMarks marks;
  IncomingStatus status;
  Phase phase = Phase::kLoading;
};

// One link.
class Receiver::Session {
 public:
  Session(Receiver& receiver, std::unique_ptr<net::Link> link)
      : receiver_(receiver), link_(std::move(link)) {}

  void start() {
    link_->receive({.on_frame = [this](std::string_view bytes) { on_frame(bytes); },
                    .on_closed = [this](const std::string&) { end(); }});
    watch();
  }

  [[nodiscard]] const std::shared_ptr<Source>& source() const { return source_; }

  void refuse(const std::string& cause) {
    receiver_.warnings_.warn(receiver_.loop_.now(), fmt::format("refused a gateway link from {}: {}",
                                                                net::describe(link_->peer()), cause));
    wire::Frame frame;
    frame.mutable_refusal()->set_cause(cause);
    link_->send(frame.SerializeAsString());
    link_->finish();
    end();
  }

  void apply_waiting() {
    if (source_->phase == Source::Phase::kUnreadable)
      return refuse("its marks for this sender are damaged, or were written by a newer Baton");
    while (source_->phase == Source::Phase::kReady && !waiting_.empty() && waits_for_.empty()) {
      if (apply(waiting_.front())) waiting_.pop_front();
    }
  }

 private:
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
    const auto sender_id = SenderId::parse(open.sender_id());
    if (open.version() != kProtocolVersion) {
      return refuse(
          fmt::format("the sender speaks gateway protocol {} and the receiver {}; upgrade the older Baton",
                      open.version(), kProtocolVersion));
    }
    if (!sender_id) return refuse("it named no sender");
    if (link_->peer().journal_id == receiver_.journal_id_)
      return refuse("both ends have the same journal; a gateway must lead to another site");
    source_ = receiver_.source_for(link_->peer(), *sender_id,
                                   open.sender_name().substr(0, SenderSettings::kMaxNameBytes));
    beat();
  }

  bool apply(const wire::Batch& sent) {
    LaneMarks marks = source_->marks;  // They move only if the inbox takes the batch.
    Inbox::Batch batch{.from = link_->peer().journal_id};
    for (const wire::Item& item : sent.items()) {
      if (marks.advance(static_cast<std::uint8_t>(item.lane()), item.sequence(),
                        from_millis(item.taken_at_millis())))
        batch.messages.emplace_back(item.message());
    }
    batch.marks = marks.take_changes();

    auto committed = [&receiver = receiver_, source = source_,
                      answer = lifetime_.guard([this](const Parked& parked) { acknowledge(parked); })](
                         const Parked& parked) mutable {
      receiver.counters_.parked.add(parked);
      answer(parked);
    };
    waits_for_ =
        receiver_.inbox_.take(batch, receiver_.lifetime_.guard(std::move(committed)), lifetime_.guard([this] {
          waits_for_.clear();
          apply_waiting();
        }));
    if (!waits_for_.empty()) return false;

    source_->marks = std::move(marks);
    source_->status.received += batch.messages.size();
    receiver_.counters_.received += batch.messages.size();
    receiver_.counters_.repeats += sent.items().size() - batch.messages.size();
    return true;
  }

  void acknowledge(const Parked& parked) {
    --unanswered_;
    wire::Frame frame;
    frame.mutable_acknowledgement()->set_parked(static_cast<std::uint32_t>(parked.count));
    frame.mutable_acknowledgement()->set_parked_cause(parked.last_cause);
    link_->send(frame.SerializeAsString());
  }

  void beat() { link_->send(heartbeat_frame(waits_for_)); }

  void watch() {
    if (receiver_.loop_.now() - link_->last_heard() >= kSilenceLimit) return end();
    // A dispatcher's heartbeats queue behind its batches, so on a slow line it hears from us unasked.
    if (source_ && std::exchange(heard_, link_->last_heard()) != link_->last_heard()) beat();
    watch_ = receiver_.loop_.after(1s, [this] { watch(); });
  }

  void end() {
    receiver_.sessions_.remove_if([this](const Session& session) { return &session == this; });
  }

  Receiver& receiver_;
  std::unique_ptr<net::Link> link_;
  std::shared_ptr<Source> source_;  // From its Open on.
  std::deque<wire::Batch> waiting_;
  std::size_t unanswered_ = 0;
  std::string waits_for_;
  Instant heard_;
  Handle watch_;
  Lifetime lifetime_;
};

Receiver::Receiver(Scheduler& loop, Tables& tables, JournalId journal_id, Inbox& inbox)
    : loop_(loop), tables_(tables), journal_id_(journal_id), inbox_(inbox) {}

Receiver::~Receiver() = default;

void Receiver::accept(std::unique_ptr<net::Link> link) {
  Session& session = sessions_.emplace_back(*this, std::move(link));
  if (sessions_.size() > kMaxLinks) return session.refuse(fmt::format("it has {} links already", kMaxLinks));
  session.start();
}

std::shared_ptr<Receiver::Source> Receiver::source_for(const net::Identity& from, SenderId sender_id,
                                                       const std::string& name) {
  std::erase_if(sources_, [](const auto& entry) { return entry.second.expired(); });
  LaneMarks marks(from.journal_id, sender_id);
  std::weak_ptr<Source>& known = sources_[marks.key_prefix()];
  if (auto source = known.lock()) {
    source->status.from = from;
    return source;
  }

  auto source = std::make_shared<Source>(Source{std::move(marks), {name, from}});
  known = source;
  tables_.scan(source->marks.scan(), lifetime_.guard([this, source](const Rows& rows) {
    source->phase = source->marks.load(rows) ? Source::Phase::kReady : Source::Phase::kUnreadable;
    for (auto next = sessions_.begin(); next != sessions_.end();) {
      Session& session = *next++;  // It may end itself.
      if (session.source() == source) session.apply_waiting();
    }
  }));
  return source;
}

std::vector<IncomingStatus> Receiver::incoming() const {
  std::vector<IncomingStatus> all;
  for (const auto& [key, known] : sources_) {
    const auto source = known.lock();
    const auto links = source ? std::ranges::count(sessions_, source, &Session::source) : 0;
    if (links > 0) all.emplace_back(source->status).links = static_cast<std::size_t>(links);
  }
  return all;
}

}  // namespace baton::gateway
