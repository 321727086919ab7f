#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/amqp/frame.h"
#include "broker/session/wire.h"

namespace baton::amqp {

// Appends one described list to a string, field by field. Nulls at its end are left out.
class ListWriter {
 public:
  ListWriter(std::string& out, Descriptor descriptor);

  ListWriter& null();
  ListWriter& flag(bool value);
  ListWriter& number(std::uint32_t value);
  // An empty view stands for null.
  ListWriter& encoded(std::string_view value);
  void finish();

 private:
  void count_field();

  std::string& out_;
  std::size_t start_;  // Of the list's size.
  std::uint32_t fields_ = 0;
  std::uint32_t nulls_ = 0;  // Written only if another field follows.
};

// The outcome of one delivery, or of several in a row.
struct Disposition {
  std::uint16_t channel = 0;
  bool as_receiver = true;
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  bool settled = true;
  std::string state;  // Encoded, or empty.
};

// Writes a connection's frames, in the order of the calls.
class FrameWriter {
 public:
  // The largest frame that every peer must take.
  static constexpr std::uint32_t kSmallestLimit = 512;

  explicit FrameWriter(session::Wire& wire) : wire_(wire) {}

  void set_frame_limit(std::uint32_t bytes) { frame_limit_ = bytes; }
  [[nodiscard]] std::uint32_t frame_limit() const { return frame_limit_; }

  // `add_fields` gets a ListWriter. `payload` must fit within frame_limit() with them.
  template <typename AddFields>
  void send(std::uint16_t channel, Descriptor kind, const AddFields& add_fields,
            std::string_view payload = {}) {
    flush_disposition();
    std::string& out = wire_.output();
    const std::size_t start = begin_frame(out, channel);
    ListWriter fields(out, kind);
    add_fields(fields);
    fields.finish();
    end_frame(out, start, payload);
  }
  // For a performative that was encoded earlier.
  void send(std::uint16_t channel, std::string_view performative);

  // Consecutive deliveries with the same outcome share a frame, so the last one waits for flush_disposition()
  // or the next frame.
  void dispose(std::uint16_t channel, bool as_receiver, std::uint32_t delivery, bool settled,
               std::string_view state);
  void flush_disposition();

 private:
  static std::size_t begin_frame(std::string& out, std::uint16_t channel);
  void end_frame(std::string& out, std::size_t start, std::string_view payload);

  session::Wire& wire_;
  std::uint32_t frame_limit_ = kSmallestLimit;
  std::optional<Disposition> waiting_;
};

}  // namespace baton::amqp
