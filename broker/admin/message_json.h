#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string_view>
#include <type_traits>
#include <variant>

#include "broker/admin/json.h"
#include "broker/message/payload.h"
#include "broker/queues/selection.h"

// Messages as the API and the commands show them.
namespace baton::admin {

Json message_json(const queues::Browsed& browsed, std::size_t max_body_bytes);
// "waiting", "scheduled", "in-flight"
std::string_view state_name(queues::MessageState state);
// The ID of a consumer's connection.
std::string_view connection_of(std::string_view consumer);

// Adds `body`, `body_encoding`, `body_bytes` and `body_truncated`.
void add_body(Json& message, std::string_view body, bool is_text, std::size_t max_bytes);
void add_body(Json& message, const PayloadSummary& summary, std::size_t max_bytes);

template <typename... Kinds>
Json property_json(const std::variant<Kinds...>& value) {
  return std::visit(
      []<typename Kind>(const Kind& held) -> Json {
        if constexpr (std::is_constructible_v<Json, Kind>) {
          return held;
        } else {
          return nullptr;
        }
      },
      value);
}

}  // namespace baton::admin
