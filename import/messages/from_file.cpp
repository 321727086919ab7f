#include <algorithm>

#include "base/text.h"
#include "import/messages/destination.h"
#include "import/messages/digest.h"
#include "import/messages/export_reader.h"
#include "import/messages/import.h"

namespace baton::message_import {

Summary import_file(const std::filesystem::path& file, const Options& options) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(file, error);
  if (error == std::errc::not_supported)
    throw UsageError("{} is not a regular file, and an export is read twice", file.string());
  if (error) throw Error("cannot read {}: {}", file.string(), error.message());

  // The first reading finds a damaged file before anything is imported. It identifies the export by its
  // messages, so that a copy under another name continues the same import.
  options.on_note(fmt::format("Checking {} ({}).", file.string(), format_bytes(size)));
  Digest identity;
  const SourceQueues sources = read_export(file, [&](const ExportedMessage& message) {
    identity.add(message.headers.id).add(message.headers.timestamp_ms).add(message.body);
    for (const SourceQueue* queue : message.queues) identity.add(queue->name);
  });
  if (std::ranges::all_of(sources, [](const auto& each) { return each.second.messages == 0; }))
    throw Error("{} holds no messages. Was it exported from the right data folder?", file.string());

  net::EventLoop loop;
  Destination destination(loop, options, identity.finish(), sources);
  std::uint64_t total = 0;
  for (const auto& [name, source] : sources) total += destination.takes(name) ? source.messages : 0;
  const auto commit = [&] {
    destination.commit();
    options.on_progress(destination.imported(), total);
  };

  // Each queue gets its messages in the file's order, so its count says where an earlier run stopped.
  std::map<const SourceQueue*, std::uint64_t> seen;
  std::vector<std::string> queues;
  const auto import_message = [&](const ExportedMessage& message) {
    queues.clear();
    for (const SourceQueue* queue : message.queues)
      if (destination.takes(queue->name) && ++seen[queue] > destination.imported(queue->name))
        queues.push_back(queue->name);
    if (queues.empty()) return;
    destination.add(message.payload(), queues);
    if (destination.batch_full()) commit();
  };
  if (destination.imported() < total) {
    read_export(file, import_message);
    commit();
  }
  return destination.finish(sources);
}

}  // namespace baton::message_import
