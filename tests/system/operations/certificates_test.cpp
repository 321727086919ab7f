#include "tests/support/certificates.h"

#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/http.h"
#include "tests/support/member.h"
#include "tests/support/socket.h"

namespace baton::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A standalone member with TLS on the AMQP and gateway ports.
class CertificateFiles : public testing::Test {
 protected:
  CertificateFiles() {
    member.set("tls.certificate_file", "member.pem")
        .set("tls.key_file", "member.key")
        .set("tls.ca_file", authority.file());
    member.set_toml("tls.admin.enabled", "false");
  }

  void install(const net::TlsFiles& files) {
    write_file(member.folder() / "member.pem", read_file(files.certificate));
    write_file(member.folder() / "member.key", read_file(files.key));
  }

  net::TlsFiles expiring_in(int days) {
    net::TlsFiles files = authority.issue();
    authority.set_expiry(files, days);
    return files;
  }

  std::vector<std::string> warnings() { return member.cli_json({"config", "check"}).at("warnings"); }

  double metric(const std::string& name) {
    const std::string all = http_get(member.admin, "/metrics").body;
    const auto line = all.find("\n" + name + " ");
    return line == std::string::npos ? -1 : std::stod(all.substr(line + name.size() + 2));
  }

  double days_left(const std::string& port) {
    return std::round(metric("baton_tls_expiry_seconds{port=\"" + port + "\"}") / 86'400);
  }

  void reload_and_await(const std::string& words) {
    const std::size_t before = member.log().size();
    member.process().signal(SIGHUP);
    wait_until(words, [&] { return member.log().find(words, before) != std::string::npos; });
  }

  Authority authority;
  Member member;
};

TEST_F(CertificateFiles, TheCheckWarnsForEachPortAndStillPasses) {
  install(authority.issue("IP:127.0.0.1", "serverAuth"));
  EXPECT_THAT(warnings(), IsEmpty());
  member.set("advertise.amqp", "a.example:5671").set_toml("tls.gateway.require_client_certificate", "true");
  EXPECT_THAT(warnings(), ElementsAre(testing::ContainsRegex("^TLS for amqp: .* does not name a.example"),
                                      testing::ContainsRegex("^TLS for gateway: .* clientAuth")));
  const Outcome checked = member.cli({"config", "check"});
  EXPECT_EQ(checked.status, 0);
  EXPECT_THAT(checked.err, HasSubstr("does not name a.example"));
}

TEST_F(CertificateFiles, TheCheckCoversWhatOnlyDiallersAndCommandsUse) {
  install(authority.issue("IP:127.0.0.1", "serverAuth"));
  member.unset("listen.gateway").unset("advertise.gateway");
  EXPECT_THAT(warnings(), IsEmpty());
  const net::TlsFiles for_dialling = authority.issue("DNS:site", "serverAuth");
  member.set("tls.gateway.certificate_file", for_dialling.certificate)
      .set("tls.gateway.key_file", for_dialling.key);
  member.set("tls.amqp.ca_file", "missing.pem");
  EXPECT_THAT(warnings(),
              testing::IsSupersetOf({HasSubstr("missing.pem: no such file"), HasSubstr("clientAuth")}));
}

TEST_F(CertificateFiles, AReloadReplacesAnExpiredCertificateButNeverAGoodOneByABadOne) {
  install(expiring_in(-1));
  member.start();
  member.wait_until_serving();
  EXPECT_THAT(member.log(), testing::ContainsRegex("TLS for amqp, gateway: the certificate .* expired at"));
  EXPECT_EQ(days_left("amqp"), -1);

  install(expiring_in(9));
  reload_and_await("reloaded the certificates");
  Authority middle("middle", &authority);
  for (const auto& [files, cause] : {std::pair(expiring_in(-1), "expired at"),
                                     {middle.issue(), "stops short of 'CN=middle'"},
                                     {authority.issue("DNS:elsewhere"), "does not name 127.0.0.1"}}) {
    install(files);
    reload_and_await(cause);
    EXPECT_EQ(days_left("amqp"), 9);
    EXPECT_EQ(metric(R"(baton_tls_reload_refused{port="amqp"})"), 1);
    EXPECT_EQ(member.cli({"send", "q", "x"}).status, 0);
  }

  install(expiring_in(15));
  reload_and_await("reloaded the certificates");
  EXPECT_EQ(days_left("gateway"), 15);
  EXPECT_EQ(metric(R"(baton_tls_reload_refused{port="amqp"})"), 0);
}

TEST_F(CertificateFiles, AReloadWithdrawsAnAuthorityWhateverBecomesOfTheCertificate) {
  Authority second("second");
  Authority third("third");
  const auto trusted = member.folder() / "trusted.pem";
  const auto trust = [&](const std::vector<std::filesystem::path>& files) {
    write_file(trusted, "");
    append_files(trusted, files);
  };
  const auto sends = [&](Authority& issuer, const std::string& timeout) {
    const net::TlsFiles client = issuer.issue();
    const Outcome sent = run_baton({"send", "q", "x", "--url", "amqps://" + member.amqp.text(), "--timeout",
                                    timeout, "--ca-file", authority.file(), "--certificate-file",
                                    client.certificate, "--key-file", client.key});
    return sent.status == 0;
  };
  const auto admits = [&](Authority& issuer) { return sends(issuer, "30s"); };
  // The command tries again until its timeout.
  const auto refuses = [&](Authority& issuer) {
    const std::string failures = R"(baton_tls_failed_handshakes_total{port="amqp"})";
    const double before = metric(failures);
    return eventually([&] { return !sends(issuer, "300ms") && metric(failures) > before; });
  };
  install(authority.issue());
  trust({authority.file(), second.file(), third.file()});
  member.set("tls.amqp.ca_file", trusted).set_toml("tls.amqp.require_client_certificate", "true");
  member.start();
  member.wait_until_serving();
  EXPECT_TRUE(admits(authority));

  // The member's own certificate comes from the authority that goes.
  trust({second.file(), third.file()});
  reload_and_await("reloaded the certificates");
  EXPECT_TRUE(refuses(authority));
  EXPECT_TRUE(admits(second));

  trust({third.file()});
  write_file(member.folder() / "member.key", "");
  reload_and_await("kept the old certificate");
  EXPECT_TRUE(refuses(second));
  EXPECT_TRUE(admits(third));
  EXPECT_EQ(metric(R"(baton_tls_reload_refused{port="amqp"})"), 1);

  trust({});
  reload_and_await("trusted.pem: it is empty");
  EXPECT_TRUE(admits(third));
}

TEST_F(CertificateFiles, FailedHandshakesAreAllCountedAndLoggedOnce) {
  install(authority.issue());
  member.start();
  member.wait_until_serving();
  ASSERT_TRUE(Socket::connect(member.amqp));  // As a load balancer checks the port.
  for (int i = 0; i < 5; ++i) {
    const Socket plain = Socket::connect(member.amqp);
    ASSERT_TRUE(plain.write("AMQP and so on") && plain.read_to_end(kPatience));
  }
  EXPECT_EQ(metric(R"(baton_tls_failed_handshakes_total{port="amqp"})"), 5);
  const std::string log = member.log();
  EXPECT_THAT(log, testing::ContainsRegex("a TLS handshake from 127.0.0.1 to .* does not seem to use TLS"));
  EXPECT_EQ(log.find("a TLS handshake"), log.rfind("a TLS handshake"));
}

}  // namespace
}  // namespace baton::test
