#include "broker/admin/metrics_text.h"

#include <gmock/gmock.h>

namespace baton::admin {
namespace {

TEST(MetricsText, KeepsNamesApartAndInsideTheirLabels) {
  MetricsText out;
  out.gauge("depth", "Help.").sample(1, {{"queue", "a\n\"}"}}).sample(2, {{"queue", "a\\x0a\"}"}});
  EXPECT_THAT(out.text(), testing::EndsWith(R"(gauge
baton_depth{queue="a\\x0a\"}"} 1
baton_depth{queue="a\\\\x0a\"}"} 2
)"));
}

TEST(MetricsText, WritesCountsAndFractionsExactly) {
  MetricsText out;
  out.gauge("x", "Help.").sample(0).sample(123'456'789'012).sample(0.25).sample(-1);
  EXPECT_THAT(out.text(), testing::EndsWith("baton_x 0\nbaton_x 123456789012\nbaton_x 0.25\nbaton_x -1\n"));
}

}  // namespace
}  // namespace baton::admin
