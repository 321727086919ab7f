#include "net/tls.h"

#include <list>

#include "base/error.h"
#include "tests/net/fixture.h"
#include "tests/support/certificates.h"
#include "tests/support/process.h"

namespace baton::net {
namespace {

using testing::HasSubstr;

class TlsTest : public NetTest {
 protected:
  std::shared_ptr<TlsContext> serve(const TlsFiles& files) {
    auto context = std::make_shared<TlsContext>(TlsContext::Side::kServer, files);
    listener.emplace(loop, kAnyPort, context).listen([this](std::unique_ptr<Stream> stream) {
      StreamEnd& end = servers.emplace_back(StreamEnd{std::move(stream)});
      end.receive();
      end.stream->write("welcome");
    });
    return context;
  }

  // What the server says first, or why it says nothing.
  std::string greeting(const TlsFiles& files, const std::string& host = "127.0.0.1") {
    auto result = connect_to({host, listener->address().port},
                             std::make_shared<TlsContext>(TlsContext::Side::kClient, files));
    if (!result.stream) return result.cause;
    StreamEnd client{std::move(result.stream)};
    client.receive();
    await([&] { return client.closed || !client.bytes.empty(); });
    return client.closed.value_or(client.bytes);
  }

  test::Authority authority;
  const TlsFiles trusting{.ca = authority.file()};
  std::optional<Listener> listener;
  std::list<StreamEnd> servers;
};

TEST_F(TlsTest, TheClientChecksTheNameThatItDialled) {
  set_test_name("right.test", {"127.0.0.1"});
  set_test_name("wrong.test", {"127.0.0.1"});
  serve(authority.issue("DNS:right.test"));
  EXPECT_EQ(greeting(trusting, "right.test"), "welcome");
  EXPECT_THAT(greeting(trusting, "wrong.test"), HasSubstr("hostname mismatch"));
  EXPECT_THAT(greeting(trusting, "127.0.0.1"), HasSubstr("IP address mismatch"));
}

TEST_F(TlsTest, TheClientChecksTheAuthority) {
  serve(authority.issue());
  EXPECT_THAT(greeting({.ca = test::Authority().file()}), HasSubstr("certificate verify failed"));
  EXPECT_THAT(greeting({}), HasSubstr("certificate verify failed"));
}

TEST_F(TlsTest, AServerWithAnAuthorityNeedsAClientCertificateFromIt) {
  TlsFiles files = authority.issue();
  files.ca = authority.file();
  serve(files);
  EXPECT_EQ(greeting(files), "welcome");
  EXPECT_THAT(greeting(trusting), HasSubstr("certificate required"));
  test::Authority other;
  TlsFiles foreign = other.issue();
  foreign.ca = authority.file();
  EXPECT_THAT(greeting(foreign), HasSubstr("TLS failed"));
}

TEST_F(TlsTest, ReloadTakesNewFilesAndKeepsTheOldOnesIfTheNewAreBad) {
  const TlsFiles files = authority.issue("DNS:old.test");
  const auto context = serve(files);
  const TlsFiles renewed = authority.issue();
  test::write_file(files.certificate, test::read_file(renewed.certificate));
  EXPECT_THAT([&] { context->reload(); },
              testing::ThrowsMessage<Error>(HasSubstr("not the certificate's key")));
  EXPECT_THAT(greeting(trusting), HasSubstr("mismatch"));
  test::write_file(files.key, test::read_file(renewed.key));
  context->reload();
  EXPECT_EQ(greeting(trusting), "welcome");
}

TEST_F(TlsTest, BadFilesAreNamedWithTheCause) {
  const TlsFiles good = authority.issue();
  const test::TempDir folder;
  test::write_file(folder / "text", "not PEM");
  ASSERT_EQ(test::run({{"openssl", "pkey", "-in", good.key, "-aes256", "-passout", "pass:word", "-out",
                        folder / "locked"}})
                .status,
            0);
  const auto failure = [](const TlsFiles& files) -> std::string {
    try {
      const TlsContext context(TlsContext::Side::kServer, files);
    } catch (const Error& error) {
      return error.what();
    }
    return "none";
  };
  EXPECT_THAT(failure({folder / "missing", good.key}), HasSubstr("missing: no such file"));
  EXPECT_THAT(failure({folder / "text", good.key}), HasSubstr("text: it holds none in PEM form"));
  EXPECT_THAT(failure({good.certificate, folder / "text"}), HasSubstr("text: it holds none in PEM form"));
  EXPECT_THAT(failure({good.certificate, folder / "locked"}), HasSubstr("locked with a passphrase"));
  EXPECT_THAT(failure({good.certificate, good.key, folder / "text"}), HasSubstr("authority"));
  EXPECT_THAT(failure({good.certificate}), HasSubstr("both a certificate and its key"));
}

TEST_F(TlsTest, FilesWithAByteOrderMarkAndCrlfLoad) {
  const TlsFiles files = authority.issue();
  for (const auto& file : {files.certificate, files.key}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char c : test::read_file(file)) text += c == '\n' ? "\r\n" : std::string(1, c);
    test::write_file(file, text);
  }
  serve(files);
  EXPECT_EQ(greeting(trusting), "welcome");
}

TEST_F(TlsTest, APlainClientGetsNothing) {
  serve(authority.issue());
  StreamEnd client{connect_to(listener->address()).stream};
  client.receive();
  client.stream->write("AMQP\3\1 and so on");
  await([&] { return client.closed.has_value(); });
  EXPECT_THAT(client.bytes, testing::Not(HasSubstr("welcome")));
  EXPECT_THAT(servers.back().closed.value_or(""), HasSubstr("does not seem to use TLS"));
}

}  // namespace
}  // namespace baton::net
