#include "broker/admin/json.h"

#include <nlohmann/json.hpp>

namespace baton {

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json admin::text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace baton
