#pragma once

#include <functional>
#include <string_view>

namespace baton {

// Lets a caller check rows whose format the journal does not know. It may run on another thread.
using RowVisitor = std::function<void(std::string_view key, std::string_view value)>;

}  // namespace baton
