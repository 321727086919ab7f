#include "broker/queues/sweep.h"

#include <utility>

namespace baton::queues {

class Sweeps::Sweeper final : public Consumer {
 public:
  Sweeper(Sweeps& owner, Sweep sweep) : owner_(owner), sweep_(std::move(sweep)) {}

  void start(Distributor& distributor, std::list<Sweeper>::iterator place) {
    place_ = place;
    if (sweep_.limit == 0) return finish();
    feed_ = distributor.attach(*this, {.filter = sweep_.filter,
                                       .browse = sweep_.browse,
                                       .need = sweep_.need,
                                       .sweep = true,
                                       .without_room = sweep_.without_room,
                                       .trims = sweep_.trims,
                                       .only = sweep_.only});
    // It waits for the commit, so that it also sees the messages that were just published.
    owner_.batcher_.when_committed(lifetime_.guard([this] { feed_->drain(); }));
  }

  bool ready() override { return true; }

  void deliver(Delivery delivery) override {
    const bool go_on = sweep_.visit(delivery);
    owner_.batcher_.split_if_large();
    if (++visited_ == sweep_.limit || !go_on) finish();
  }

  void on_drained() override { finish(); }
  void on_queue_deleted() override { finish(); }

 private:
  void finish() {
    feed_.reset();
    lifetime_.renew();
    owner_.batcher_.when_committed([this] {
      sweep_.done(visited_);
      owner_.running_.erase(place_);
    });
  }

  Sweeps& owner_;
  std::list<Sweeper>::iterator place_;
  Sweep sweep_;
  std::uint64_t visited_ = 0;
  std::unique_ptr<Feed> feed_;
  Lifetime lifetime_;
};

Sweeps::Sweeps(Batcher& batcher) : batcher_(batcher) {}
Sweeps::~Sweeps() = default;

void Sweeps::start(Distributor& distributor, Sweep sweep) {
  const auto place = running_.emplace(running_.end(), *this, std::move(sweep));
  place->start(distributor, place);
}

}  // namespace baton::queues
