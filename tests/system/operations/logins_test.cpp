#include <gmock/gmock.h>

#include "broker/amqp/frame.h"
#include "config/users.h"
#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/socket.h"

namespace baton::test {
namespace {

// Sends a whole handshake at once. The password is the user's name.
Socket start_handshake(const Address& broker, const std::string& user) {
  namespace encode = amqp::encode;
  const std::string response = '\0' + user + '\0' + user;
  std::string bytes(amqp::kSaslHeader);
  put_frame(bytes, amqp::FrameType::kSasl, 0,
            encode::described(amqp::Descriptor::kSaslInit,
                              encode::list({encode::symbol("PLAIN"), encode::binary(response)})));
  bytes.append(amqp::kAmqpHeader);
  put_frame(bytes, amqp::FrameType::kAmqp, 0,
            encode::described(amqp::Descriptor::kOpen, encode::list({encode::string(user)})));
  Socket socket = Socket::connect(broker);
  EXPECT_TRUE(socket.write(bytes));
  return socket;
}

bool gets_an_open(const Socket& socket) {
  for (std::string seen; seen.find("ANONYMOUS-RELAY") == std::string::npos;) {
    const std::string more = socket.read(kPatience).value_or("");
    if (more.empty()) return false;
    seen += more;
  }
  return true;
}

TEST(Logins, AfterAFailoverEachUserCostsOneCheckHoweverLongItWaits) {
  const TempDir folder;
  config::Users users;
  for (int i = 0; i < 16; ++i)
    users["u" + std::to_string(i)] = {config::hash_password("u" + std::to_string(i))};
  config::save_users(folder / "users.toml", users);
  Pair pair;
  for (Member* member : pair.members()) {
    member->set("security.users_file", folder / "users.toml").set("limits.handshake_timeout", "50ms");
    member->set_toml("security.allow_anonymous", R"(["admin"])");
  }
  pair.start();
  pair.a.kill();
  pair.b.wait_until_serving();

  std::map<std::string, Socket> clients;
  for (const auto& [name, user] : users) clients[name] = start_handshake(pair.b.amqp, name);
  for (auto& client : clients) {
    wait_until(client.first + " is in", [&] {
      if (gets_an_open(client.second)) return true;
      client.second =
          start_handshake(pair.b.amqp, client.first);  // A busy machine can miss so short a timeout.
      return false;
    });
  }
  const std::string metrics = http_get(pair.b.admin, "/metrics").body;
  EXPECT_THAT(metrics, testing::HasSubstr("\nbaton_password_checks_total{result=\"right\"} 16\n"));
  EXPECT_THAT(metrics, testing::HasSubstr("\nbaton_password_checks_total{result=\"wrong\"} 0\n"));
}

}  // namespace
}  // namespace baton::test
