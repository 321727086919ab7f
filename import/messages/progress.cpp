#include "import/messages/progress.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace baton::message_import {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, depth, departed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(QueueProgress, before, imported, set_aside, released)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, stamp, queues, last_batch, receipt, unremoved)

std::string Progress::text() const { return nlohmann::json(*this).dump(); }

Progress Progress::parse(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Progress>();
  } catch (const nlohmann::json::exception& error) {
    throw Error("the import's own queue holds a message that is not its progress: {}", error.what());
  }
}

}  // namespace baton::message_import
