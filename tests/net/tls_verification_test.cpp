#include "net/tls_verification.h"

#include <gmock/gmock.h>

#include "tests/support/certificates.h"
#include "tests/support/process.h"

namespace baton::net {
namespace {

using Kind = TlsProblem::Kind;
using testing::ElementsAre;
using testing::IsEmpty;

auto problem(Kind kind, const std::string& words) {
  return testing::AllOf(testing::Field(&TlsProblem::kind, kind),
                        testing::Field(&TlsProblem::text, testing::HasSubstr(words)));
}

class TlsVerificationTest : public testing::Test {
 protected:
  static constexpr Duration kDay = 24h;

  [[nodiscard]] TlsVerdict verdict(TlsFiles files, const std::filesystem::path& ca,
                                   Duration later = 1min) const {
    files.ca = ca;
    return verify_tls(read_tls_files(files), use, wall_now() + later);
  }

  [[nodiscard]] std::vector<TlsProblem> problems(const TlsFiles& files, const std::filesystem::path& ca,
                                                 Duration later = 1min) const {
    return verdict(files, ca, later).problems;
  }

  test::Authority root{"root"};
  const test::TempDir folder;
  TlsUse use{.server_name = "localhost"};
};

TEST_F(TlsVerificationTest, DatesCountForTheCertificateAndItsIssuers) {
  test::Authority middle("middle", &root);
  const TlsFiles files = middle.issue();
  test::append_files(files.certificate, {middle.file()});
  const auto days_left = [&] {
    return std::chrono::round<std::chrono::days>(verdict(files, root.file()).expires.value() - wall_now())
        .count();
  };
  EXPECT_THAT(problems(files, root.file()), IsEmpty());
  EXPECT_EQ(days_left(), 2);
  EXPECT_THAT(problems(files, root.file(), 3 * kDay),
              ElementsAre(problem(Kind::kDates, "issued-1.pem expired at 2")));
  EXPECT_THAT(problems(files, root.file(), -kDay),
              testing::Contains(problem(Kind::kDates, "is not valid until 2")));

  middle.set_expiry(files, 90);
  test::append_files(files.certificate, {middle.file()});
  EXPECT_EQ(days_left(), 20);
  EXPECT_THAT(problems(files, root.file(), 25 * kDay),
              ElementsAre(problem(Kind::kDates, "authority 'CN=middle'")));
}

TEST_F(TlsVerificationTest, AMissingIntermediateIsNamed) {
  test::Authority middle("middle", &root);
  const TlsFiles files = middle.issue();
  EXPECT_THAT(problems(files, root.file()),
              ElementsAre(problem(Kind::kUnknownIssuer, "stops short of 'CN=middle'")));
  EXPECT_THAT(problems(files, middle.file()), IsEmpty());

  test::append_files(folder / "both", {root.file(), middle.file()});
  EXPECT_THAT(problems(files, folder / "both"),
              ElementsAre(problem(Kind::kUnsentIntermediate, "'CN=middle'")));
  use.same_authorities = true;
  EXPECT_THAT(problems(files, folder / "both"), IsEmpty());
}

TEST_F(TlsVerificationTest, AnAuthorityThatWasMadeAgainIsToldFromItsNamesake) {
  EXPECT_THAT(problems(test::Authority("root").issue(), root.file()),
              ElementsAre(problem(Kind::kUnknownRoot, "another 'CN=root'")));
}

TEST_F(TlsVerificationTest, AnUnknownRootWillDoOnlyWhereTheOtherEndMayHaveIt) {
  test::Authority other("other");
  const TlsFiles files = other.issue();
  test::append_files(files.certificate, {other.file()});
  EXPECT_THAT(problems(files, root.file()), ElementsAre(problem(Kind::kUnknownRoot, "'CN=other'")));
  EXPECT_THAT(problems(files, ""), IsEmpty());
  use.separate_authorities = true;
  EXPECT_THAT(problems(files, root.file()), IsEmpty());
  use = {.server_name = "localhost", .same_authorities = true};
  EXPECT_THAT(problems(files, ""), ElementsAre(problem(Kind::kUnknownRoot, "the system's authorities")));
}

TEST_F(TlsVerificationTest, TheAdvertisedNameIsMatchedAsADiallerWould) {
  const TlsFiles files = root.issue("DNS:*.example,DNS:*.eu.example,IP:::1");
  for (const char* name : {"a.eu.example", "A.EU.example.", "::1", "0:0::1"}) {
    use.server_name = name;
    EXPECT_THAT(problems(files, root.file()), IsEmpty()) << name;
  }
  for (const char* name : {"a.b.eu.example", "eu.example", "127.0.0.1"}) {
    use.server_name = name;
    EXPECT_THAT(problems(files, root.file()), ElementsAre(problem(Kind::kName, "DNS:*.eu.example"))) << name;
  }
}

TEST_F(TlsVerificationTest, TheKeyUsageMustFitEachSideThatShowsTheCertificate) {
  const TlsFiles for_servers = root.issue("DNS:localhost", "serverAuth");
  const TlsFiles for_clients = root.issue("DNS:localhost", "clientAuth");
  EXPECT_THAT(problems(for_servers, root.file()), IsEmpty());
  use.as_client = true;
  EXPECT_THAT(problems(for_servers, root.file()), ElementsAre(problem(Kind::kNotForClients, "clientAuth")));
  EXPECT_THAT(problems(for_clients, root.file()), ElementsAre(problem(Kind::kNotForServers, "serverAuth")));
  use.server_name.reset();
  EXPECT_THAT(problems(for_clients, root.file()), IsEmpty());
}

TEST_F(TlsVerificationTest, EveryCauseIsNamedAtOnce) {
  use.as_client = true;
  EXPECT_THAT(problems(root.issue("DNS:elsewhere", "serverAuth"), test::Authority().file(), 3 * kDay),
              ElementsAre(problem(Kind::kDates, ""), problem(Kind::kUnknownIssuer, ""),
                          problem(Kind::kName, ""), problem(Kind::kNotForClients, "")));
}

TEST_F(TlsVerificationTest, AuthoritiesAreGoodUntilTheLastHasExpired) {
  use = {.verifies_others = true};
  test::append_files(folder / "both", {test::Authority("middle", &root).file(), root.file()});
  EXPECT_THAT(problems({}, folder / "both", 25 * kDay), IsEmpty());
  EXPECT_GT(verdict({}, folder / "both").expires.value(), wall_now() + 29 * kDay);
  EXPECT_THAT(problems({}, folder / "both", 31 * kDay),
              ElementsAre(problem(Kind::kDates, "every authority")));
}

TEST_F(TlsVerificationTest, RevocationListsAreSaidToBeUnused) {
  use = {.verifies_others = true};
  test::write_file(folder / "ca", "-----BEGIN X509 CRL-----\nMAA=\n-----END X509 CRL-----\n");
  EXPECT_THAT(problems({}, folder / "ca"), ElementsAre(problem(Kind::kAuthorities, "holds no certificate")));
  test::append_files(folder / "ca", {root.file()});
  EXPECT_THAT(problems({}, folder / "ca"), ElementsAre(problem(Kind::kNotice, "revocation lists")));
}

TEST(TlsRenewal, IsRefusedOnlyForAProblemThatTheFilesInUseDoNotHave) {
  const auto keeps = [](const std::vector<TlsProblem>& in_use, Kind renewed) {
    return reason_to_keep({in_use}, {{{renewed}}}).has_value();
  };
  EXPECT_TRUE(keeps({}, Kind::kDates));
  EXPECT_TRUE(keeps({{Kind::kName}}, Kind::kNotForClients));
  EXPECT_TRUE(keeps({{Kind::kUnknownRoot}}, Kind::kUnknownIssuer));
  EXPECT_TRUE(keeps({{Kind::kUnknownIssuer}}, Kind::kName));
  EXPECT_FALSE(keeps({}, Kind::kNotice));
  EXPECT_FALSE(keeps({{Kind::kName}}, Kind::kName));
  EXPECT_FALSE(keeps({{Kind::kUnknownIssuer}}, Kind::kUnknownRoot));
  EXPECT_FALSE(keeps({{Kind::kDates}}, Kind::kName));
}

}  // namespace
}  // namespace baton::net
