#pragma once

#include <fmt/core.h>
#include <proton/codec.h>
#include <proton/condition.h>

#include <cstdint>
#include <string>
#include <string_view>

// Small helpers around Proton's C interface, for this folder.
namespace baton::client {

inline pn_bytes_t bytes_of(std::string_view text) { return {text.size(), text.data()}; }
inline std::string text_of(pn_bytes_t bytes) { return {bytes.start, bytes.size}; }
inline std::string text_of(const char* text) { return text == nullptr ? "" : text; }

// "name: description", or `otherwise` if there is no condition.
inline std::string cause_of(pn_condition_t* condition, std::string_view otherwise) {
  if (!pn_condition_is_set(condition)) return std::string(otherwise);
  const auto name = text_of(pn_condition_get_name(condition));
  const auto description = text_of(pn_condition_get_description(condition));
  return description.empty() ? name : fmt::format("{}: {}", name, description);
}

// Puts a list, a map or a described value, whose content `fill` puts.
template <typename Fill>
void put_compound(pn_data_t* data, int (*open)(pn_data_t*), const Fill& fill) {
  open(data);
  pn_data_enter(data);
  fill();
  pn_data_exit(data);
}

template <typename Fill>
void put_described_list(pn_data_t* data, std::uint64_t descriptor, const Fill& fill) {
  put_compound(data, pn_data_put_described, [&] {
    pn_data_put_ulong(data, descriptor);
    put_compound(data, pn_data_put_list, fill);
  });
}

}  // namespace baton::client
