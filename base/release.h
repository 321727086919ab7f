#pragma once

#include <string_view>

namespace baton {

// This program's release number. The build reads it here.
inline constexpr std::string_view kRelease = "1.0.0";

}  // namespace baton
