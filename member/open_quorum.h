#pragma once

#include <memory>

#include "config/ha_settings.h"
#include "quorum/quorum.h"

namespace baton {

// Where these settings keep the record: in ZooKeeper, or for a standalone broker in a file.
std::unique_ptr<WatchedQuorum> open_quorum(Scheduler& loop, const config::HaSettings& ha);

}  // namespace baton
