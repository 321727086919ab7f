#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "net/http.h"

namespace baton::net {

struct HttpMessage {
  std::string method;
  std::string target;
  int status = 0;
  HttpHeaders headers;
  std::string body;  // As much as has come. Its reader may take it away.
  bool keep_alive = false;
};

// Parses one request or response, without I/O.
class HttpReader {
 public:
  enum class Kind { kRequest, kResponse };
  enum class State { kHead, kBody, kDone, kMalformed, kHeadTooLarge, kBodyTooLarge };

  HttpReader(Kind kind, std::size_t max_header_bytes, std::size_t max_body_bytes);
  ~HttpReader();

  // Removes from `input` what it could use. The rest must be given again, with more after it.
  State read(std::string& input);
  // The connection has ended, which is how a body without a length ends.
  State end();

  HttpMessage& message() { return message_; }
  [[nodiscard]] const std::string& error() const { return error_; }

  class Parser;

 private:
  HttpMessage message_;
  std::string error_;
  std::unique_ptr<Parser> parser_;
};

// "Not Found"
std::string_view http_reason(int status);

// `first_line` and the headers, up to the body. Control characters in values become spaces.
std::string http_head(std::string_view first_line, const HttpHeaders& headers);

}  // namespace baton::net
