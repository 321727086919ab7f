#pragma once

#include <filesystem>
#include <functional>

#include "import/messages/exported_message.h"
#include "import/messages/source_queue.h"

namespace baton::message_import {

// Reads the output of `artemis data exp`, with one message in memory at a time. Returns its queues, with
// their numbers of messages. Throws an Error that names the line if the file is not a whole export.
SourceQueues read_export(const std::filesystem::path& file,
                         const std::function<void(const ExportedMessage&)>& on_message);

}  // namespace baton::message_import
