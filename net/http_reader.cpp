#include "net/http_reader.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <cctype>
#include <cstdint>

namespace baton::net {

class HttpReader::Parser {
 public:
  virtual ~Parser() = default;
  virtual State read(std::string& input, std::string& error) = 0;
  virtual State end() = 0;
};

namespace {

namespace beast = boost::beast;

template <bool kIsRequest>
class BeastParser final : public HttpReader::Parser, private beast::http::basic_parser<kIsRequest> {
 public:
  using State = HttpReader::State;

  BeastParser(HttpMessage& message, std::size_t max_header_bytes, std::size_t max_body_bytes)
      : message_(message), max_header_bytes_(max_header_bytes) {
    this->header_limit(static_cast<std::uint32_t>(max_header_bytes));
    this->body_limit(max_body_bytes);
  }

  State read(std::string& input, std::string& error) override {
    beast::error_code code;
    std::size_t used = 0;
    while (!code && used < input.size() && !this->is_done())
      used += this->put(boost::asio::const_buffer(input.data() + used, input.size() - used), code);
    input.erase(0, used);
    if (this->is_header_done()) message_.keep_alive = this->keep_alive();
    if (this->is_done()) return State::kDone;
    // Beast sets no limit on a chunk's own header or on trailers.
    if (code == beast::http::error::need_more && input.size() > max_header_bytes_)
      return State::kHeadTooLarge;
    if (!code || code == beast::http::error::need_more)
      return this->is_header_done() ? State::kBody : State::kHead;
    if (code == beast::http::error::header_limit) return State::kHeadTooLarge;
    if (code == beast::http::error::body_limit) return State::kBodyTooLarge;
    error = code.message();
    return State::kMalformed;
  }

  State end() override {
    return this->is_header_done() && this->need_eof() && !this->chunked() && !this->content_length()
               ? State::kDone
               : State::kMalformed;
  }

 private:
  void on_request_impl(beast::http::verb /*verb*/, beast::string_view method, beast::string_view target,
                       int /*version*/, beast::error_code& /*code*/) override {
    message_.method = method;
    message_.target = target;
  }

  void on_response_impl(int status, beast::string_view /*reason*/, int /*version*/,
                        beast::error_code& /*code*/) override {
    message_.status = status;
  }

  void on_field_impl(beast::http::field /*field*/, beast::string_view name, beast::string_view value,
                     beast::error_code& /*code*/) override {
    if (head_done_) return;  // Trailers are ignored, so that none is taken for a header.
    std::string lower(name);
    std::ranges::transform(lower, lower.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const auto [header, added] = message_.headers.try_emplace(std::move(lower));
    header->second.append(added ? "" : ", ").append(value);
  }

  std::size_t on_body_impl(beast::string_view body, beast::error_code& /*code*/) override {
    message_.body.append(body);
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remain*/, beast::string_view body,
                                 beast::error_code& code) override {
    return on_body_impl(body, code);
  }

  void on_header_impl(beast::error_code& /*code*/) override { head_done_ = true; }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         beast::error_code& /*code*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, beast::string_view /*extensions*/,
                            beast::error_code& /*code*/) override {}
  void on_finish_impl(beast::error_code& /*code*/) override {}

  HttpMessage& message_;
  const std::size_t max_header_bytes_;
  bool head_done_ = false;
};

}  // namespace

HttpReader::HttpReader(Kind kind, std::size_t max_header_bytes, std::size_t max_body_bytes) {
  if (kind == Kind::kRequest) {
    parser_ = std::make_unique<BeastParser<true>>(message_, max_header_bytes, max_body_bytes);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(message_, max_header_bytes, max_body_bytes);
  }
}

HttpReader::~HttpReader() = default;

HttpReader::State HttpReader::read(std::string& input) { return parser_->read(input, error_); }
HttpReader::State HttpReader::end() { return parser_->end(); }

std::string_view http_reason(int status) {
  return beast::http::obsolete_reason(static_cast<beast::http::status>(status));
}

std::string http_head(std::string_view first_line, const HttpHeaders& headers) {
  std::string head;
  const auto add_line = [&head](std::string line) {
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    head.append(line).append("\r\n");
  };
  add_line(std::string(first_line));
  for (const auto& [name, value] : headers) add_line(std::string(name).append(": ").append(value));
  return head.append("\r\n");
}

}  // namespace baton::net
