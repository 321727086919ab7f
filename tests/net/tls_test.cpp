#include "net/tls.h"

#include <openssl/x509.h>

#include <list>
#include <regex>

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

TEST_F(TlsTest, AnyCertificateOfTheChainWillDoAsTheAuthority) {
  test::Authority middle("middle", &authority);
  test::Authority sibling("sibling", &authority);
  TlsFiles files = middle.issue();
  TlsFiles foreign = sibling.issue();
  const test::TempDir folder;
  test::append_files(folder / "pinned", {files.certificate});
  test::append_files(files.certificate, {middle.file()});
  test::append_files(foreign.certificate, {sibling.file(), authority.file()});
  for (const auto& trusted : {authority.file(), middle.file(), folder / "pinned"}) {
    files.ca = foreign.ca = trusted;
    serve(files);
    EXPECT_EQ(greeting(files), "welcome") << trusted;
    EXPECT_EQ(greeting(foreign) == "welcome", trusted == authority.file()) << trusted;
  }
}

TEST_F(TlsTest, AServerNamesTheIssuersThatItAccepts) {
  const test::TempDir folder;
  TlsFiles files = authority.issue();
  files.ca = folder / "trusted";
  test::append_files(files.ca, {authority.file(), test::Authority("pinned's issuer").issue().certificate});
  serve(files);
  for (const char* version : {"-tls1_2", "-tls1_3"}) {
    test::Process client({{"openssl", "s_client", version, "-connect", listener->address().text(), "-cert",
                           files.certificate, "-key", files.key}});
    await([&] { return !client.running(); });
    EXPECT_THAT(client.out(),
                testing::ContainsRegex("certificate CA names\nCN ?= ?ca\nCN ?= ?pinned's issuer\n"))
        << version;
  }
}

TEST_F(TlsTest, AuthoritiesTooManyToNameStillWork) {
  TlsContents contents = read_tls_files(authority.issue());
  contents.files.ca = authority.file();
  contents.authorities = read_tls_files(trusting).authorities;
  EXPECT_TRUE(can_name_authorities(contents));
  for (int i = 0; i < 1000; ++i) {
    const Certificate another(X509_dup(contents.authorities.front().get()), X509_free);
    const std::string unit = std::to_string(i) + std::string(60, 'x');
    X509_NAME_add_entry_by_txt(X509_get_subject_name(another.get()), "OU", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(unit.c_str()), -1, -1, 0);
    contents.authorities.push_back(another);
  }
  EXPECT_FALSE(can_name_authorities(contents));
  serve(contents.files)->replace_with(TlsContext(TlsContext::Side::kServer, contents));
  EXPECT_EQ(greeting(contents.files), "welcome");
}

TEST_F(TlsTest, NewConnectionsUseTheReplacement) {
  const auto context = serve(authority.issue("DNS:old.test"));
  EXPECT_THAT(greeting(trusting), HasSubstr("mismatch"));
  context->replace_with(TlsContext(TlsContext::Side::kServer, authority.issue()));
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
  EXPECT_THAT(failure({good.certificate, authority.issue().key}), HasSubstr("not the certificate's key"));
  EXPECT_THAT(failure({folder.path(), good.key}), HasSubstr("is a directory"));

  test::append_files(folder / "reversed", {authority.file(), good.certificate});
  EXPECT_THAT(failure({folder / "reversed", good.key}), HasSubstr("must come first"));
  test::write_file(folder / "cut",
                   test::read_file(good.certificate) + test::read_file(authority.file()).substr(0, 200));
  EXPECT_THAT(failure({folder / "cut", good.key}), HasSubstr("certificate number 2 is damaged"));
  test::run({{"openssl", "x509", "-in", good.certificate, "-outform", "DER", "-out", folder / "der"}});
  EXPECT_THAT(failure({folder / "der", good.key}), HasSubstr("looks like DER"));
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

TEST_F(TlsTest, NoAuthorityIsSkippedForTheWayThatFilesWereJoined) {
  const std::string one = test::read_file(authority.file());
  const auto with_line_ends = [&](const char* end) { return std::regex_replace(one, std::regex("\n"), end); };
  std::string utf16 = "\xff\xfe";
  for (const char c : with_line_ends("\r\n")) utf16 += {c, '\0'};
  const test::TempDir folder;
  const std::vector<std::string> joined{one + "    " + with_line_ends("\n    "),
                                        one.substr(0, one.size() - 1) + one,
                                        one + "\xEF\xBB\xBF" + one,
                                        one + utf16,
                                        with_line_ends("\r") + with_line_ends("\r"),
                                        one + "# " + with_line_ends("\n# ") + "\n" + one};
  for (const std::string& text : joined) {
    test::write_file(folder / "two", text);
    EXPECT_EQ(read_tls_files({.ca = folder / "two"}).authorities.size(), 2) << text;
  }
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
