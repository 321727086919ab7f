// Preloaded into a member, so that a test can move names between addresses. A name that ends in ".test"
// resolves to the address in the file of that name under $TEST_NAMES, and never reaches a name server.

#include <dlfcn.h>
#include <netdb.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  static const char* const folder = secure_getenv("TEST_NAMES");
  const bool numeric = hints != nullptr && (hints->ai_flags & AI_NUMERICHOST) != 0;
  if (name == nullptr || numeric || !std::string_view(name).ends_with(".test"))
    return real(name, service, hints, found);
  std::string address;
  if (folder != nullptr) std::ifstream(std::filesystem::path(folder) / name) >> address;
  return address.empty() ? EAI_NONAME : real(address.c_str(), service, hints, found);
}
