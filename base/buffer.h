#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/memory_budget.h"

namespace baton {

// Bytes that never change, shared by any number of owners on any thread. Copying a Buffer copies no bytes.
class Buffer {
 public:
  Buffer() = default;
  // Takes the string over. `reservation` is held until the last owner lets go of the bytes.
  Buffer(std::string bytes, Reservation reservation = {});  // NOLINT(google-explicit-constructor)
  Buffer(const char* text) : Buffer(std::string(text)) {}   // NOLINT(google-explicit-constructor)
  // `bytes` must last for as long as `owner` does.
  Buffer(std::shared_ptr<const void> owner, std::string_view bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  [[nodiscard]] std::string_view view() const { return bytes_; }
  operator std::string_view() const { return bytes_; }  // NOLINT(google-explicit-constructor)
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  // A part of the bytes, which keeps all of them in memory.
  [[nodiscard]] Buffer substr(std::size_t from, std::size_t size = std::string_view::npos) const {
    return {owner_, bytes_.substr(from, size)};
  }

  friend bool operator==(const Buffer& buffer, std::string_view bytes) { return buffer.bytes_ == bytes; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

// Collects bytes of unknown total size into one Buffer. Once they are many, growing moves none of them, so an
// append takes time only for the bytes that it adds.
class BufferBuilder {
 public:
  BufferBuilder();
  BufferBuilder(BufferBuilder&& other) noexcept;
  BufferBuilder& operator=(BufferBuilder&& other) noexcept;
  ~BufferBuilder();

  void append(std::string_view bytes);
  [[nodiscard]] std::size_t size() const;
  // Leaves the builder empty.
  [[nodiscard]] Buffer finish(Reservation reservation = {});

 private:
  class Mapping;

  std::string small_;
  std::unique_ptr<Mapping> large_;
};

}  // namespace baton
