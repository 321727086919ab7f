#include "config/users.h"

#include <argon2.h>
#include <fmt/format.h>
#include <sodium.h>

#include <array>
#include <cstdint>

#include "base/bytes.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"
#include "config/table.h"
#include "config/text_file.h"

namespace baton::config {
namespace {

constexpr std::uint64_t kUsersFormat = 1;
constexpr std::size_t kMaxUserNameBytes = 128;
constexpr std::uint32_t kArgonPasses = 2;
constexpr std::size_t kArgonMemoryBytes = 19 * kMiB;
constexpr std::uint32_t kArgonHashBytes = 32;

// Among other things, this picks the quickest code that the processor can run.
void start_sodium() {
  static const int status = sodium_init();
  if (status < 0) throw Error("cannot start libsodium");
}

struct ArtemisHash {
  int iterations = 0;
  std::string salt;
  std::string key;
};

std::optional<ArtemisHash> read_artemis_hash(std::string_view hash) {
  constexpr std::uint64_t kMostIterations = 1'000'000;
  constexpr std::size_t kShortestKey = 16;
  constexpr std::size_t kLongestKey = 256;
  if (!hash.starts_with("ENC(") || !hash.ends_with(')')) return std::nullopt;
  const auto parts = split(hash.substr(4, hash.size() - 5), ':');
  if (parts.size() != 3) return std::nullopt;
  const std::uint64_t iterations = parse_number(parts[0]).value_or(0);
  const auto salt = from_hex(parts[1]);
  const std::string key = from_hex(parts[2]).value_or("");
  if (iterations == 0 || iterations > kMostIterations || !salt || key.size() < kShortestKey ||
      key.size() > kLongestKey)
    return std::nullopt;
  return ArtemisHash{static_cast<int>(iterations), *salt, key};
}

std::vector<std::string> read_patterns(Table& table, Table::Key key) {
  auto patterns = table.texts(key);
  for (const std::string& pattern : patterns)
    if (const std::string problem = pattern_problem(pattern); !problem.empty()) table.refuse(key, problem);
  return patterns;
}

std::string text_of(const Users& users) {
  std::string text =
      fmt::format("# Baton's users. `baton user` rewrites this file.\nformat = {}\n", kUsersFormat);
  for (const auto& [name, user] : users)
    text += fmt::format("\n[users.{}]\npassword_hash = {}\nsend = {}\nreceive = {}\nadminister = {}\n",
                        toml_string(name), toml_string(user.password_hash), toml_list(user.rights.send),
                        toml_list(user.rights.receive), toml_list(user.rights.administer));
  return text;
}

}  // namespace

Users load_users(const std::filesystem::path& file) {
  Table top = Table::parse(read_text_file(file), file);
  if (const auto format = top.number("format"); format && *format != kUsersFormat)
    throw UsageError("{} has format {}, and this Baton reads only {}", file.string(), *format, kUsersFormat);

  Users users;
  Table all = top.table("users");
  for (const std::string& name : all.keys()) {
    if (const std::string problem = user_name_problem(name); !problem.empty()) all.refuse(name, problem);
    Table table = all.table(name);
    User& user = users[name];
    user.password_hash = table.text("password_hash").value_or("");
    if (!is_password_hash(user.password_hash))
      table.refuse("password_hash", "expected a whole Argon2id hash, as `baton user add` writes it");
    user.rights = {read_patterns(table, "send"), read_patterns(table, "receive"),
                   read_patterns(table, "administer")};
  }
  top.check();
  return users;
}

void save_users(const std::filesystem::path& file, const Users& users) {
  replace_text_file(file, text_of(users));
}

std::string digest_of(const Users& users) { return sha256(text_of(users)); }

bool is_artemis_hash(const std::string& hash) { return read_artemis_hash(hash).has_value(); }

// Argon2's format is "$argon2id$VERSION$COSTS$SALT$HASH". A hash that was cut short in copying would refuse
// every login.
bool is_password_hash(const std::string& hash) {
  const auto parts = split(hash, '$');
  return is_artemis_hash(hash) || (hash.starts_with("$argon2id$") && parts.size() == 6 &&
                                   parts.back().size() * 6 / 8 >= kArgonHashBytes);
}

std::string user_name_problem(std::string_view name) {
  // HTTP's basic authentication ends the name at its first colon.
  if (name.empty() || name.size() > kMaxUserNameBytes || printable(name) != name ||
      name.find_first_of(": ") != std::string_view::npos)
    return fmt::format("a user's name is 1 to {} bytes of printable text, without colons or spaces",
                       kMaxUserNameBytes);
  return "";
}

std::string hash_password(std::string_view password) {
  start_sodium();
  std::array<char, crypto_pwhash_argon2id_STRBYTES> encoded{};
  if (crypto_pwhash_argon2id_str(encoded.data(), password.data(), password.size(), kArgonPasses,
                                 kArgonMemoryBytes) != 0)
    throw Error("cannot hash the password: out of memory");
  return encoded.data();
}

bool password_matches(const std::string& password_hash, std::string_view password) {
  if (const auto artemis = read_artemis_hash(password_hash)) {
    const std::string key = pbkdf2_sha1(password, artemis->salt, artemis->iterations, artemis->key.size());
    return sodium_memcmp(key.data(), artemis->key.data(), key.size()) == 0;
  }
  // This is why both libraries are linked. libsodium takes about 60% of libargon2's time, but knows only
  // version 19 of Argon2, and other tools may have written hashes of version 16.
  if (!password_hash.starts_with("$argon2id$v=19$"))
    return argon2id_verify(password_hash.c_str(), password.data(), password.size()) == ARGON2_OK;
  start_sodium();
  return crypto_pwhash_argon2id_str_verify(password_hash.c_str(), password.data(), password.size()) == 0;
}

std::string password_fingerprint(std::string_view password) {
  static const auto key = [] {
    start_sodium();
    std::array<unsigned char, crypto_generichash_KEYBYTES> random{};
    crypto_generichash_keygen(random.data());
    return random;
  }();
  std::array<unsigned char, crypto_generichash_BYTES> digest{};
  crypto_generichash(digest.data(), digest.size(), reinterpret_cast<const unsigned char*>(password.data()),
                     password.size(), key.data(), key.size());
  return {digest.begin(), digest.end()};
}

}  // namespace baton::config
