#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/assert.h"
#include "base/bytes.h"
#include "base/error.h"
#include "broker/definitions/definitions.h"
#include "config/settings.h"
#include "config/users.h"
#include "journal/checkpoint_stream.h"
#include "journal/checksums.h"
#include "tests/fuzz/targets.h"

// The targets that write or read files.
namespace baton::fuzz {
namespace {

struct Scratch {
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "baton-fuzz-XXXXXX";
    const bool made = mkdtemp(name.data()) != nullptr;
    BATON_ASSERT(made);
    path = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { journal::remove_tree(path); }

  journal::Path path;
};

// The first piece is the table of files, and the others are the files. A fuzzer cannot guess their checksums.
std::string with_checksums(const std::vector<std::string>& pieces) {
  std::string stream = "BATONCP\1";
  put_fixed(stream, static_cast<std::uint32_t>(pieces.front().size()));
  put_fixed(stream, journal::crc32(pieces.front()));
  stream += pieces.front();
  for (std::size_t i = 1; i < pieces.size(); ++i)
    put_fixed(stream.append(pieces[i]), journal::crc32(pieces[i]));
  return stream;
}

void fuzz_checkpoint(std::string_view input) {
  takes_checkpoint(input);
  takes_checkpoint(with_checksums(pieces_of(input)));
}

std::vector<std::string> checkpoint_seeds() {
  std::vector<std::string> pieces{""};
  for (const auto& [name, content] : {std::pair<std::string, std::string>("000013.sst", "rows"),
                                      {"CURRENT", "MANIFEST-1\n"},
                                      {"LOCK", ""}}) {
    put_sized(pieces.front(), name);
    put_varint(pieces.front(), content.size());
    pieces.push_back(content);
  }
  return {joined(pieces), with_checksums(pieces)};
}

void fuzz_settings(std::string_view input) {
  // Those would have any file of the machine read. An escape could spell the key.
  for (const std::string_view word : {"secret_file", "\\u", "\\U"})
    if (input.find(word) != std::string_view::npos) return;
  try {
    config::parse_settings(input, "baton.toml");
  } catch (const UsageError& error) {
    BATON_ASSERT(std::string_view(error.what()).find("baton.toml") != std::string_view::npos, "{}",
                 error.what());
  }
}

void fuzz_users(std::string_view input) {
  const Scratch scratch;
  const journal::Path file = scratch.path / "users.toml";
  std::ofstream(file, std::ios::binary) << input;
  try {
    for (const auto& [name, user] : config::load_users(file))
      BATON_ASSERT(config::user_name_problem(name).empty());
  } catch (const UsageError& error) {
    BATON_ASSERT(std::string_view(error.what()).find("users.toml") != std::string_view::npos, "{}",
                 error.what());
  }
}

void fuzz_definitions(std::string_view input) {
  std::string text;
  try {
    text = text_of(definitions::read_definitions(input, "d.toml"));
  } catch (const UsageError& error) {
    BATON_ASSERT(std::string_view(error.what()).starts_with("d.toml"), "{}", error.what());
    return;
  }
  BATON_ASSERT(text_of(definitions::read_definitions(text, "export")) == text, "{}", text);
}

constexpr const char* kDefinitionsSeed = R"toml([queues."a::q"]
selector = "n = 1"
max_bytes = "1KiB"
[subscriptions."t::s"]
no_local = "me"
[policies."a.#"]
redelivery_jitter = 0.5
expiry_queue = "e::x.{queue}"
[diverts.d]
from = "a.*"
to = "t"
[gateways.g]
receivers = ["127.0.0.1:1"]
addresses = "a"
[users.u]
password_hash = "ENC(1:00:000102030405060708090A0B0C0D0E0F)"
certificate = "CN=u"
[rights."#"]
send = ["r"]
)toml";

constexpr const char* kSettingsSeed = R"(name = "a"
data_dir = "data"
[listen]
amqp = "127.0.0.1:5672"
admin = "[::1]:8161"
member = "127.0.0.1:7450"
[ha]
group = "orders"
role = "primary"
zookeeper = "127.0.0.1:2181"
peers = ["127.0.0.1:7451"]
secret = "0123456789abcdef0123456789abcdef"
[queues]
redelivery_delay = "30s"
max_bytes = "10GiB"
[limits]
max_links = 10
[tls.amqp]
certificate_file = "a.pem"
key_file = "a.key"
[security]
allow_anonymous = ["amqp"]
)";

constexpr const char* kUsersSeed = R"(format = 1
[users."ann"]
password_hash = "$argon2id$v=19$m=19456,t=2,p=1$c2FsdA$aGFzaA"
send = ["orders.#"]
receive = ["orders.*", 'news']
administer = []
)";

}  // namespace

bool takes_checkpoint(std::string_view stream) {
  const Scratch scratch;
  const journal::Path directory = scratch.path / "copy";
  const std::size_t chunk = 1 + stream.size() % 37;
  bool whole = true;
  try {
    journal::StreamSink sink(directory);
    for (std::size_t at = 0; at < stream.size(); at += chunk) sink.write(stream.substr(at, chunk));
    sink.finish();
  } catch (const Error&) {
    whole = false;
  }
  BATON_ASSERT(journal::names_in(scratch.path).size() == 1);
  BATON_ASSERT(journal::bytes_under(directory) <= stream.size());
  if (whole) BATON_ASSERT(journal::StreamSource(directory).size() <= stream.size());
  return whole;
}

std::vector<Target> file_targets() {
  return {{"checkpoint", fuzz_checkpoint, checkpoint_seeds()},
          {"settings", fuzz_settings, {kSettingsSeed}},
          {"definitions", fuzz_definitions, {kDefinitionsSeed}},
          {"users", fuzz_users, {kUsersSeed}}};
}

}  // namespace baton::fuzz
