#include "broker/session/protocols.h"

#include <fmt/core.h>

namespace baton::session {

std::string advice_for_wrong_port(std::string_view bytes, std::string_view key) {
  const auto serve = [key](std::string_view protocol, std::string_view other_key) {
    return fmt::format(". That is {}: point it at listen.{}, which may have the same address as listen.{}",
                       protocol, other_key, key);
  };
  if (key != "core" && bytes.starts_with(kCoreGreeting)) return serve("Artemis's Core protocol", "core");
  if (key != "amqp" && bytes.starts_with(kAmqpGreeting)) return serve("AMQP", "amqp");
  if (bytes.starts_with("\x16\x03")) return fmt::format(". That is TLS, which needs [tls.{}]", key);
  if (bytes.starts_with("GET "))
    return ". That is HTTP: the console is at listen.admin, and WildFly needs a remote-connector in place of "
           "an http-connector";
  return "";
}

}  // namespace baton::session
