#include "base/parse.h"

#include <gtest/gtest.h>

#include "base/base64.h"
#include "base/bytes.h"

namespace baton {
namespace {

TEST(Parse, DurationsNeedAUnit) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration(" 2.5 S "), 2500ms);
  EXPECT_EQ(parse_duration("7 days"), 7 * 24h);
  EXPECT_EQ(parse_duration("0"), 0ms);
  for (const char* wrong :
       {"", "2", "-1s", "1,5s", "1.2.3s", "s", "2 fortnights", "0.1ms", "1e3s", "99999999d"})
    EXPECT_EQ(parse_duration(wrong), std::nullopt) << wrong;
}

TEST(Parse, SizesTellBinaryUnitsFromDecimalOnes) {
  EXPECT_EQ(parse_bytes("512"), 512);
  EXPECT_EQ(parse_bytes("64 MiB"), 64 * kMiB);
  EXPECT_EQ(parse_bytes("1.5GB"), 1'500'000'000);
  for (const char* wrong : {"", "64M", "1,024", "-1", "lots", "99999999TiB"})
    EXPECT_EQ(parse_bytes(wrong), std::nullopt) << wrong;
}

TEST(Parse, FindsTheNearestSpelling) {
  const std::vector<std::string> keys{"name", "data_dir", "failure_timeout", "session_timeout", "ha"};
  EXPECT_EQ(nearest("nmae", keys), "name");
  EXPECT_EQ(nearest("data", keys), "data_dir");
  EXPECT_EQ(nearest("min_copies", keys), "");
  EXPECT_EQ(nearest("x", keys), "");
  EXPECT_EQ(nearest("Session-Timeout", keys), "session_timeout");
}

TEST(Base64, KeepsEveryLengthOfPadding) {
  EXPECT_EQ(to_base64("ann:pw"), "YW5uOnB3");
  for (const std::string& bytes :
       {std::string(), std::string("a"), std::string("ab"), std::string("a\0\0", 3)})
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  EXPECT_EQ(from_base64("not base64!"), std::nullopt);
}

}  // namespace
}  // namespace baton
