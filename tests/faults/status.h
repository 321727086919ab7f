#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/http.h"
#include "tests/support/member.h"

namespace baton::faults {

// The member's /api/status, or an empty object if it is frozen, is down, or dies in the middle of its answer.
inline nlohmann::json status_of(const test::Member& member) {
  const test::HttpResponse response = test::http_get(member.admin, "/api/status", 2s);
  const auto status = nlohmann::json::parse(response.body, nullptr, false);
  return response.status == 200 && status.is_object() ? status : nlohmann::json::object();
}

}  // namespace baton::faults
