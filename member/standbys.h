#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "member/member_context.h"
#include "replication/standby_link.h"

namespace baton {

// The live member's links to the standbys at other sites. It remembers those that are away, so that their lag
// still shows and their checkpoints can resume.
class Standbys {
 public:
  // `on_progress` runs when a standby has acknowledged entries or is lost. It may destroy the Standbys.
  Standbys(const MemberContext& context, LiveLog& live_log, Task on_progress);
  ~Standbys();

  // Replaces an earlier link of that member. Sends a Goodbye if there is no place.
  void add(std::unique_ptr<net::Link> link, const message::Follow& follow);
  void forget(const std::string& name);
  // Sends what is committed without waiting for more, as far as the links take it.
  void flush();
  // Lets what was sent leave, even if this is then destroyed.
  void finish();

  // Chooses a standby for a switchover, at `site` unless that is empty, and has it prove that it could be
  // promoted. Throws an Error if none is close enough.
  void prepare(const std::string& site,
               std::function<void(const message::FollowerReport&, const std::string& error)> done);
  [[nodiscard]] bool preparing() const { return on_prepared_ != nullptr; }
  // Tells only that standby, since the others would race it. They find out by asking.
  void announce(const Demotion& demotion, const MemberId& successor);

  // Null while it is away.
  [[nodiscard]] const StandbyLink* find(const MemberId& member_id) const;
  // The least behind comes first.
  [[nodiscard]] std::vector<message::FollowerReport> reports() const;

 private:
  static constexpr std::size_t kMaxStandbys = 8;
  // A checkpoint keeps the log, and the space of consumed messages, for as long as it waits.
  static constexpr Duration kResumeLimit = 5min;
  // Clients wait for all of the lag during a switchover.
  static constexpr Duration kMaxSwitchoverLag = 1s;

  struct Seat {
    std::unique_ptr<StandbyLink> link;
    // The rest is for while it is away.
    message::FollowerReport last;
    LogIndex whole{};
    std::optional<WallTime> lacks_from;
    std::unique_ptr<CheckpointTransfer> transfer;
    Handle transfer_timer;
  };

  [[nodiscard]] message::FollowerReport report_of(const Seat& seat) const;
  void on_committed(LogIndex index, const EntryPtr& entry);
  void close(Seat& seat);
  void on_lost(const MemberId& member_id, const std::string& cause);
  void finish_preparing(const MemberId& member_id, const std::string& error);

  const MemberContext& context_;
  LiveLog& live_log_;
  Task on_progress_;
  std::map<MemberId, Seat> seats_;
  message::FollowerReport chosen_;
  std::function<void(const message::FollowerReport&, const std::string& error)> on_prepared_;
  Handle prepare_deadline_;
};

}  // namespace baton
