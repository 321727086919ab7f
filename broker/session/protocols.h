#pragma once

#include <string>
#include <string_view>

namespace baton::session {

// What clients send first.
inline constexpr std::string_view kAmqpGreeting = "AMQP";
inline constexpr std::string_view kCoreGreeting = "ARTEMIS";

// What to do about a client that began with `bytes` on the port of listen.`key`, as the end of a sentence.
// Empty if they are of no protocol that we know.
std::string advice_for_wrong_port(std::string_view bytes, std::string_view key);

}  // namespace baton::session
