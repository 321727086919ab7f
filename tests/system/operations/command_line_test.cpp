#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/member.h"
#include "tests/support/ports.h"

namespace baton::test {
namespace {

using testing::HasSubstr;

TEST(CommandLine, ExitStatusesTellWrongUsageFromFailureAndFromACheckThatDoesNotHold) {
  const std::string nobody = free_address().text();
  EXPECT_EQ(run_baton({"--help"}).status, 0);
  EXPECT_EQ(run_baton({}).status, 2);
  const Outcome misspelt = run_baton({"queue", "lst"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_THAT(misspelt.err, HasSubstr(R"(did you mean "list"?)"));
  EXPECT_EQ(run_baton({"status", "--admin", "nowhere"}).status, 2);
  EXPECT_EQ(run_baton({"status", "--admin", nobody, "--wait", "alive"}).status, 2);
  EXPECT_EQ(run_baton({"status", "--admin", nobody}).status, 1);
  EXPECT_EQ(run_baton({"status", "--admin", nobody, "--wait", "live", "--timeout", "200ms"}).status, 3);
}

TEST(CommandLine, ConfigCheckReadsWhatTheSettingsNameAndTouchesNothing) {
  Member member;
  const Outcome valid = run_baton({"config", "check", member.config_file(), "--json"});
  EXPECT_EQ(valid.status, 0) << valid;
  EXPECT_EQ(nlohmann::json::parse(valid.out)["listeners"]["amqp"]["address"], member.amqp.text());

  member.set("tls.certificate_file", "absent.pem").set("tls.key_file", "absent.key");
  for (const Outcome& refused : {member.cli({"config", "check"}), member.cli({"serve"})}) {
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("absent.pem"));
  }
  EXPECT_FALSE(exists(member.data_dir()));
}

TEST(CommandLine, AMemberThatCannotBeReachedComesWithAnotherWayToAsk) {
  Member member;
  EXPECT_THAT(member.cli({"queue", "list"}).err, HasSubstr("name another member with --config or --admin"));
  member.set("log.levle", "debug");
  EXPECT_THAT(member.cli({"status"}).err, testing::AllOf(HasSubstr("levle"), HasSubstr("use --admin")));
}

TEST(CommandLine, BashCompletesCommandsAndOptions) {
  const std::string script = run_baton({"completion", "bash"}).out + R"(
try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _baton; echo "${COMPREPLY[*]}"; }
try baton sw; try baton queue p; try baton queue purge list --se)";
  EXPECT_EQ(run({.arguments = {"bash"}, .input = script}).out, "switchover\npurge pause\n--selector\n");
}

TEST(CommandLine, EachSlipIsNamed) {
  const std::string nobody = free_address().text();
  const std::vector<std::pair<std::vector<std::string>, std::string>> slips{
      {{"gateway", "show"}, "there are create, update, list, status"},
      {{"serve", "a.toml"}, "write --config before a.toml"},
      {{"--json", "status", "--admin", nobody}, "--json comes after the command"},
      {{"queue", "create", "q", "--max-bytes", "lots", "--admin", nobody}, "--max-bytes needs a size"},
      {{"status", "--password-file", "p", "--admin", nobody}, "a password needs its user"}};
  for (const auto& [arguments, complaint] : slips) {
    const Outcome refused = run_baton(arguments);
    EXPECT_EQ(refused.status, 2) << refused;
    EXPECT_THAT(refused.err, HasSubstr(complaint));
  }
  EXPECT_THAT(run_baton({"help", "queue", "purge"}).out, HasSubstr("--selector"));
  EXPECT_EQ(run_baton({"version"}).out, run_baton({"--version"}).out);
}

}  // namespace
}  // namespace baton::test
