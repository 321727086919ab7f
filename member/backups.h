#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "member/member_context.h"
#include "replication/backup_link.h"

namespace baton {

// The live member's links to its backups. It makes the LiveLog wait for every one that has been granted a
// version, and pauses it when such a one is lost.
class Backups {
 public:
  static constexpr std::size_t kMaxBackups = config::kMaxCopies - 1;

  struct Lost {
    net::Identity backup;
    std::string cause;
    bool granted = false;  // The LiveLog is paused, and must stay so until the member has advanced.
    bool hindered = false;
  };

  struct Events {
    std::function<bool()> has_record;  // ZooKeeper answers, with the current record.
    Task on_change;
    std::function<void(message::Append&)> on_heartbeat;  // May add to the frame.
    std::function<void(const Lost&)> on_lost;            // May destroy the Backups.
  };

  Backups(const MemberContext& context, LiveLog& live_log, Events events);

  // There must be a free place, and no link to that member.
  void add(std::unique_ptr<net::Link> link, const message::Follow& follow);
  // Sends what was appended.
  void pump(FeatureLevel level);  // Every backup must read entries of `level`.
  void set_has_lock(bool has_lock);
  void send_heartbeats();

  // Before an advance: closes the links of the first release, which cannot be carried into a new version.
  void close_first_release();
  // After an advance.
  void grant_again();
  // Lets go of one backup that has long been much slower than the others, if enough of them are left.
  void drop_slow();
  // Tells that backup to take over, and the others to leave the role to it.
  void hand_over_to(const MemberId& successor, Cause cause);

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  [[nodiscard]] std::size_t in_sync() const;
  [[nodiscard]] std::vector<MemberId> granted() const;
  // The names of those that must first keep up for a while, since they were slow or silent.
  [[nodiscard]] std::vector<std::string> on_probation() const;
  // How many were lost to silence within the last failure_timeout.
  [[nodiscard]] std::size_t fallen_silent() const;
  [[nodiscard]] const BackupLink* find(const MemberId& member_id) const;
  // The one that is to take over comes first.
  [[nodiscard]] std::vector<const BackupLink*> by_preference() const;

 private:
  // A backup that falls silent twice within this time is treated like a slow one.
  static constexpr Duration kSetbackMemory = 10min;
  static constexpr std::size_t kMaxSetbacks = 16;

  struct Setback {
    MemberId member_id;
    Instant time;
    bool slow = false;
  };

  struct Place {
    Pace pace;
    bool on_probation = false;  // It is granted only once it has kept up for a while, or is needed.
    std::optional<BackupLink> link;
  };
  using Places = std::list<Place>;

  [[nodiscard]] bool needs_another() const;
  [[nodiscard]] bool may_grant(const Place& place) const;
  [[nodiscard]] bool is_on_probation(const MemberId& member_id) const;
  void note_setback(const Place& place, bool slow);
  [[nodiscard]] std::optional<LogIndex> throttled_ceiling();
  void update_ceiling();
  void update_paces();
  void on_change();
  void lose(Places::iterator place, const std::string& cause);

  const MemberContext& context_;
  LiveLog& live_log_;
  Events events_;
  Places places_;
  std::vector<Setback> setbacks_;  // Oldest first.
  bool has_lock_ = false;
};

}  // namespace baton
