#include "quorum/record.h"

#include <gmock/gmock.h>

#include "base/error.h"

namespace baton {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kRecordText =
    R"({"cause":"failover","format":1,"incarnation":"first","journal_id":"00000000-0000-0001-0000-000000000002",)"
    R"("lock":"lock-7","member_id":"00000000-0000-0003-0000-000000000004","member_name":"b","sequence":7,)"
    R"("time_ms":1700000000000,"token":"fedcba9876543210"})";

std::string record_with(std::string_view from, std::string_view to) {
  std::string text(kRecordText);
  return text.replace(text.find(from), from.size(), to);
}

TEST(Record, KeepsItsStoredForm) {
  const Record record{JournalId{{1, 2}},
                      {{Sequence{7}, 0xfedcba9876543210},
                       MemberId{{3, 4}},
                       "b",
                       from_millis(1700000000000),
                       Cause::kFailover},
                      "lock-7",
                      "first"};
  EXPECT_EQ(encode(record), kRecordText);
  EXPECT_EQ(decode_record(kRecordText), record);
}

TEST(Record, KeepsTheCarriedMembersAndItsSitesState) {
  Record record = decode_record(kRecordText);
  record.activation.epoch = {3, "east"};
  record.carried = {{Sequence{6}, 1}, {MemberId::random(), MemberId::random()}};
  record.site = "east";
  record.role = SiteRole::kDeposed;
  record.demotion = {"west", {3, "east"}, {LogIndex{9}, {Sequence{6}, 1}}};
  record.met_epoch = {4, "west"};
  EXPECT_EQ(decode_record(encode(record)), record);
  EXPECT_THAT([] { decode_record(record_with("{", R"({"site":"east","site_role":"boss",)")); },
              ThrowsMessage<Error>(HasSubstr("site_role")));
}

TEST(Record, AcceptsWhatALaterReleaseMayAddWithinTheFormat) {
  EXPECT_EQ(decode_record(record_with("{", R"({"extra":[1],)")), decode_record(kRecordText));
  EXPECT_EQ(decode_record(record_with("failover", "moved")).activation.cause, Cause::kUnknown);
}

TEST(Record, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a JSON object"},
      {"[]", "not a JSON object"},
      {std::string(100'000, '['), "not a JSON object"},
      {"{}", "\"format\" is missing"},
      {R"({"format":2})", "format 2"},
      {record_with(":7,", ":-7,"), "\"sequence\" is not valid"},
      {record_with(":7,", ":18446744073709551615,"), "\"sequence\" is not valid"},
      {record_with("fedcba98", "nonsense"), "\"token\" is not valid"},
      {record_with("lock-7", "../record"), "\"lock\" is not valid"},
      {record_with("first", ""), "\"incarnation\" is not valid"},
      {record_with("\"b\"", "5"), "\"member_name\" is not valid"},
      {record_with("0001-", ""), "\"journal_id\" is not valid"}};
  for (const auto& bad : cases)
    EXPECT_THAT([&] { decode_record(bad.first); }, ThrowsMessage<Error>(HasSubstr(bad.second)));
}

TEST(Registration, KeepsItsNameAndTheEndpointsThatItHas) {
  const Registration registration{
      MemberId::random(), "a \"ü\"\n", {.member = Address{"::1", 7450}, .amqp = Address{"localhost", 5672}}};
  EXPECT_EQ(decode_registration(encode(registration)), registration);
}

}  // namespace
}  // namespace baton
