#include "base/assert.h"

#include <cstdio>
#include <cstdlib>

namespace baton {

void assertion_failed(const char* condition, const char* file, int line, std::string_view detail) {
  fmt::print(stderr, "baton: internal error at {}:{}: {} does not hold. {}\n", file, line, condition, detail);
  std::abort();
}

}  // namespace baton
