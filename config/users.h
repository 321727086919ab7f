#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "config/right.h"

namespace baton::config {

struct User {
  std::string password_hash;  // One for which is_password_hash() holds.
  Rights rights;
};

using Users = std::map<std::string, User, std::less<>>;

// Throws a UsageError that gives the file, the line and the key.
Users load_users(const std::filesystem::path& file);
void save_users(const std::filesystem::path& file, const Users& users);

// What is wrong with a user's name. Empty if it is valid.
std::string user_name_problem(std::string_view name);

// Argon2id in the PHC string format, or Artemis's "ENC(ITERATIONS:SALT:HASH)".
bool is_password_hash(const std::string& hash);
bool is_artemis_hash(const std::string& hash);
// The same for equal users, however their file is written.
std::string digest_of(const Users& users);

// Both are slow on purpose: keep them off the event loop.
std::string hash_password(std::string_view password);
bool password_matches(const std::string& password_hash, std::string_view password);

// A quick hash, with a random key that lasts for this process. It is used to recognise a password that has
// already been checked.
std::string password_fingerprint(std::string_view password);

}  // namespace baton::config
