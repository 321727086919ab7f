#pragma once

#include <optional>
#include <string>
#include <string_view>

// Core's text is Java's: UTF-16, in which a surrogate may lack its partner. Here it is always little-endian
// bytes.
namespace baton::core {

// These return whether the text was sound. What was not has become U+FFFD.
bool append_utf8(std::string& out, std::string_view utf16);
bool append_utf16(std::string& out, std::string_view utf8);

std::string to_utf8(std::string_view utf16);
std::string to_utf16(std::string_view utf8);

// Java's own variant of UTF-8, which encodes each surrogate alone.
std::string utf16_from_java(std::string_view java);
std::string java_from_utf16(std::string_view utf16);

}  // namespace baton::core
