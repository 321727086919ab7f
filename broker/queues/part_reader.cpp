#include "broker/queues/part_reader.h"

#include <utility>

#include "broker/queues/context.h"

namespace baton::queues {

PartReader::PartReader(Context& context, const Parts& parts, OnRead on_read)
    : context_(context), parts_(parts), hold_(context.parts.hold(parts.id)), on_read_(std::move(on_read)) {
  read_ahead();
}

Buffer PartReader::take() {
  Buffer part = std::exchange(ready_, {});
  read_ahead();
  return part;
}

void PartReader::read_ahead() {
  if (reading_ || parts_read_ == parts_.count) return;
  reading_ = true;
  context_.disk_reader.get_messages(
      {part_key(parts_.id, parts_read_)}, parts_.bytes / parts_.count,
      lifetime_.guard([this](const LoadedRows& found) { on_row(found.rows.front().value); }));
}

void PartReader::on_row(const Buffer& value) {
  const bool found = is_part(value);
  if (found) {
    ready_ = value.substr(kPartHead.size());
    ++parts_read_;
    reading_ = false;
  }
  const OnRead on_read = on_read_;  // The call may destroy the member.
  on_read(found);
}

}  // namespace baton::queues
