#include "broker/amqp/sasl.h"

#include <utility>

namespace baton::amqp {

Sasl::Sasl(Access& access, std::string source, std::string& out, std::function<void(Login)> done)
    : access_(access), source_(std::move(source)), out_(out), done_(std::move(done)) {
  out_.append(kSaslHeader);
  send(Descriptor::kSaslMechanisms,
       access_.allows_anonymous() ? encode::symbols({"PLAIN", "ANONYMOUS"}) : encode::symbols({"PLAIN"}));
}

void Sasl::on_frame(const Frame& frame) {
  if (frame.kind != (challenged_ ? Descriptor::kSaslResponse : Descriptor::kSaslInit))
    return finish(Login::kRefused);
  if (challenged_) return log_in(frame.fields[0].text());

  const std::string_view mechanism = frame.fields[0].text();
  const std::string_view response = frame.fields[1].text();
  if (mechanism != "PLAIN") {
    finish(mechanism == "ANONYMOUS" && access_.allows_anonymous() ? Login::kAccepted : Login::kRefused);
  } else if (response.empty()) {
    challenged_ = true;
    send(Descriptor::kSaslChallenge, encode::binary({}));
  } else {
    log_in(response);
  }
}

// The response is whom to act as, the user and the password, with a zero byte between them.
void Sasl::log_in(std::string_view response) {
  const std::size_t first = response.find('\0');
  const std::size_t second = first == std::string_view::npos ? first : response.find('\0', first + 1);
  if (second == std::string_view::npos) return finish(Login::kRefused);
  user_ = response.substr(first + 1, second - first - 1);
  if (first != 0 && response.substr(0, first) != user_) return finish(Login::kRefused);
  checking_ = true;
  login_ = access_.log_in({user_, std::string(response.substr(second + 1)), source_},
                          [this](Login login) { finish(login); });
}

void Sasl::finish(Login login) {
  constexpr std::uint8_t kOk = 0;
  constexpr std::uint8_t kNotAuthenticated = 1;
  checking_ = false;
  if (login != Login::kBusy)
    send(Descriptor::kSaslOutcome, encode::ubyte(login == Login::kAccepted ? kOk : kNotAuthenticated));
  done_(login);
}

void Sasl::send(Descriptor kind, std::string_view field) {
  put_frame(out_, FrameType::kSasl, 0, encode::described(kind, encode::list({field})));
}

}  // namespace baton::amqp
