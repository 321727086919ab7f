#include "broker/session/download.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/assert.h"
#include "base/bytes.h"

namespace baton::session {
namespace {

// A data section up to the four bytes of its size.
constexpr std::string_view kDataSectionStart("\x00\x53\x75\xb0", 4);
constexpr std::uint64_t kDataSectionHeadBytes = kDataSectionStart.size() + sizeof(std::uint32_t);

// Many clients read only one data section, and those in Java none that is larger than an int.
std::uint64_t section_bytes_for(std::uint64_t body_bytes) {
  return body_bytes <= std::numeric_limits<std::int32_t>::max() ? body_bytes : kGiB;
}

}  // namespace

Download::Download(std::unique_ptr<queues::PartReader> reader, const Message& message, Form form)
    : reader_(std::move(reader)),
      strips_sections_(form == Form::kBytes && message.parts->in_sections),
      adds_sections_(form == Form::kSections && !message.parts->in_sections),
      section_bytes_(section_bytes_for(message.parts->bytes)),
      footer_(form == Form::kSections ? footer_of_streamed(message.payload) : ""),
      left_(form == Form::kSections ? message.parts->bytes + footer_.size() : message.parts->body_bytes),
      stored_left_(message.parts->bytes) {
  if (adds_sections_) left_ += (stored_left_ + section_bytes_ - 1) / section_bytes_ * kDataSectionHeadBytes;
}

bool Download::ready() {
  while (run_.empty() && left_ > 0) {
    if (rest_of_part_.empty() && stored_left_ > 0) {
      part_ = reader_->take();
      rest_of_part_ = part_;
      if (part_.empty()) return false;
    }
    find_next_run();
  }
  return true;
}

void Download::find_next_run() {
  const std::size_t before = rest_of_part_.size();
  if (stored_left_ == 0) {
    BATON_ASSERT(left_ == footer_.size(), "{} bytes are missing", left_ - footer_.size());
    run_ = footer_;
  } else if (adds_sections_) {
    run_ = next_in_new_sections();
  } else if (!strips_sections_) {
    run_ = std::exchange(rest_of_part_, {});
  } else if (const BodyScanner::Run run = scanner_.next(rest_of_part_);
             run.kind == BodyScanner::Kind::kBody) {
    run_ = run.bytes;
  }
  stored_left_ -= before - rest_of_part_.size();
}

std::string_view Download::next_in_new_sections() {
  if (left_in_section_ == 0) {
    left_in_section_ = std::min(stored_left_, section_bytes_);
    section_head_ = kDataSectionStart;
    put_fixed(section_head_, static_cast<std::uint32_t>(left_in_section_));
    return section_head_;
  }
  const std::string_view bytes = rest_of_part_.substr(0, left_in_section_);
  rest_of_part_.remove_prefix(bytes.size());
  left_in_section_ -= bytes.size();
  return bytes;
}

std::string_view Download::take(std::size_t most) {
  const std::string_view bytes = run_.substr(0, most);
  run_.remove_prefix(bytes.size());
  left_ -= bytes.size();
  return bytes;
}

}  // namespace baton::session
