#include "base/buffer.h"

#include <sys/mman.h>

#include <cstring>
#include <new>
#include <utility>

#include "base/bytes.h"

namespace baton {
namespace {

// Below this size, copying costs less than the page faults of fresh memory.
constexpr std::size_t kSmallestMapping = 2 * kMiB;

template <typename Storage>
struct Reserved {
  Storage storage;
  Reservation reservation;
};

}  // namespace

Buffer::Buffer(std::string bytes, Reservation reservation) {
  auto owner = std::make_shared<Reserved<std::string>>();
  owner->storage = std::move(bytes);
  owner->reservation = std::move(reservation);
  bytes_ = owner->storage;
  owner_ = std::move(owner);
}

// Memory straight from the kernel, which can grow it without copying. Pages that are never written cost
// nothing, and the rest go back to the system as soon as the mapping is dropped.
class BufferBuilder::Mapping {
 public:
  Mapping()
      : start_(
            checked(mmap(nullptr, capacity_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(start_, capacity_); }

  void append(std::string_view bytes) {
    while (size_ + bytes.size() > capacity_) {
      start_ = checked(mremap(start_, capacity_, 2 * capacity_, MREMAP_MAYMOVE));
      capacity_ *= 2;
    }
    std::memcpy(start_ + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  [[nodiscard]] std::string_view view() const { return {start_, size_}; }

 private:
  static char* checked(void* address) {
    if (address == MAP_FAILED) throw std::bad_alloc();
    return static_cast<char*>(address);
  }

  std::size_t capacity_ = 2 * kSmallestMapping;
  std::size_t size_ = 0;
  char* start_;
};

BufferBuilder::BufferBuilder() = default;
BufferBuilder::BufferBuilder(BufferBuilder&& other) noexcept = default;
BufferBuilder& BufferBuilder::operator=(BufferBuilder&& other) noexcept = default;
BufferBuilder::~BufferBuilder() = default;

void BufferBuilder::append(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!large_ && small_.size() + bytes.size() < kSmallestMapping) {
    small_.append(bytes);
    return;
  }
  if (!large_) {
    large_ = std::make_unique<Mapping>();
    large_->append(std::exchange(small_, {}));
  }
  large_->append(bytes);
}

std::size_t BufferBuilder::size() const { return large_ ? large_->view().size() : small_.size(); }

Buffer BufferBuilder::finish(Reservation reservation) {
  if (!large_) {
    // Growing step by step can leave as much again unused.
    if (small_.capacity() > small_.size() + small_.size() / 8) small_.shrink_to_fit();
    return {std::exchange(small_, {}), std::move(reservation)};
  }
  auto owner = std::make_shared<Reserved<std::unique_ptr<Mapping>>>();
  owner->storage = std::move(large_);
  owner->reservation = std::move(reservation);
  const std::string_view bytes = owner->storage->view();
  return {std::move(owner), bytes};
}

}  // namespace baton
