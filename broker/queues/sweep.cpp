#include "broker/queues/sweep.h"

#include <utility>

namespace baton::queues {

class Sweeps::Sweeper final : public Consumer {
 public:
  Sweeper(Sweeps& owner, Sweep sweep) : owner_(owner), sweep_(std::move(sweep)) {}

  void start(Dispatcher& dispatcher, std::list<Sweeper>::iterator place) {
    place_ = place;
    if (sweep_.limit == 0) return finish();
    feed_ = dispatcher.attach(*this, {.filter = sweep_.filter,
                                      .browse = sweep_.browse,
                                      .sweep = true,
                                      .without_room = sweep_.without_room});
    // It is to see the messages that are on their way to the disk now.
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

void Sweeps::start(Dispatcher& dispatcher, Sweep sweep) {
  const auto place = running_.emplace(running_.end(), *this, std::move(sweep));
  place->start(dispatcher, place);
}

}  // namespace baton::queues
