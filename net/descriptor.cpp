#include "net/descriptor.h"

#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <cctype>
#include <system_error>
#include <tuple>

#include "base/error.h"
#include "net/event_loop.h"

namespace baton::net {

std::string describe_errno(int error) {
  std::string text = std::generic_category().message(error);
  text.front() = static_cast<char>(std::tolower(static_cast<unsigned char>(text.front())));
  return text;
}

struct Descriptor::Watched : boost::asio::posix::stream_descriptor {
  using basic_stream_descriptor::basic_stream_descriptor;

  void wait_for(wait_type readiness, Task task) {
    async_wait(readiness, [task = std::move(task)](const boost::system::error_code&) { task(); });
  }
};

Descriptor::Descriptor(EventLoop& loop, int fd)
    : watched_(std::make_unique<Watched>(loop.context())), fd_(fd) {
  boost::system::error_code error;
  if (!watched_->assign(fd, error)) return;
  ::close(fd);
  throw Error("{}", describe_errno(error.value()));
}

Descriptor::~Descriptor() = default;

void Descriptor::when_readable(Task task) { watched_->wait_for(Watched::wait_read, std::move(task)); }
void Descriptor::when_writable(Task task) { watched_->wait_for(Watched::wait_write, std::move(task)); }

void Descriptor::close() {
  boost::system::error_code ignored;
  std::ignore = watched_->close(ignored);
  fd_ = -1;
}

}  // namespace baton::net
