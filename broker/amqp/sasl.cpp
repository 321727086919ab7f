#include "broker/amqp/sasl.h"

#include <utility>

namespace baton::amqp {

Sasl::Sasl(session::Client& client, session::Wire& wire, std::function<void(Login)> done)
    : client_(client), wire_(wire), done_(std::move(done)) {
  wire_.output().append(kSaslHeader);
  if (!client_.user_of_certificate(wire_.peer_subject()).empty()) {
    send(Descriptor::kSaslMechanisms, encode::symbols({"EXTERNAL", "PLAIN"}));
  } else {
    send(Descriptor::kSaslMechanisms,
         client_.must_log_in() ? encode::symbols({"PLAIN"}) : encode::symbols({"PLAIN", "ANONYMOUS"}));
  }
}

void Sasl::on_frame(const Frame& frame) {
  if (frame.kind != (challenged_ ? Descriptor::kSaslResponse : Descriptor::kSaslInit))
    return refuse("its SASL frames are out of order");
  if (challenged_) return log_in(frame.fields[0].text());

  const std::string_view mechanism = frame.fields[0].text();
  const std::string_view response = frame.fields[1].text();
  if (mechanism == "ANONYMOUS" && !client_.must_log_in()) return finish(Login::kAccepted);
  if (mechanism == "EXTERNAL") return log_in_by_certificate(response);
  if (mechanism != "PLAIN") return refuse("it chose a SASL mechanism that was not offered");
  if (!response.empty()) return log_in(response);
  challenged_ = true;
  send(Descriptor::kSaslChallenge, encode::binary({}));
}

// The response is whom to act as, the user and the password, with a zero byte between them.
void Sasl::log_in(std::string_view response) {
  const std::size_t first = response.find('\0');
  const std::size_t second = first == std::string_view::npos ? first : response.find('\0', first + 1);
  if (second == std::string_view::npos) return refuse("its SASL PLAIN response is malformed");
  const std::string user(response.substr(first + 1, second - first - 1));
  if (first != 0 && response.substr(0, first) != user) return refuse("it asked to act as another user");

  wire_.hold_input();
  wire_.stop_handshake_timeout();  // The client is waiting for us.
  client_.log_in(user, std::string(response.substr(second + 1)), [this](Login login) {
    wire_.release_input();
    finish(login);
  });
}

void Sasl::log_in_by_certificate(std::string_view act_as) {
  const std::string subject = wire_.peer_subject();
  const std::string user = client_.user_of_certificate(subject);
  if (user.empty()) return refuse(fmt::format("no user has the certificate '{:.200}'", subject));
  if (!act_as.empty() && act_as != user && act_as != subject)
    return refuse("it asked to act as another user");
  client_.accept_certificate_of(user);
  finish(Login::kAccepted);
}

void Sasl::refuse(std::string_view cause) {
  client_.refuse_login(cause);
  finish(Login::kRefused);
}

void Sasl::finish(Login login) {
  constexpr std::uint8_t kOk = 0;
  constexpr std::uint8_t kNotAuthenticated = 1;
  if (login != Login::kBusy)
    send(Descriptor::kSaslOutcome, encode::ubyte(login == Login::kAccepted ? kOk : kNotAuthenticated));
  done_(login);
}

void Sasl::send(Descriptor kind, std::string_view field) {
  put_frame(wire_.output(), FrameType::kSasl, 0, encode::described(kind, encode::list({field})));
}

}  // namespace baton::amqp
