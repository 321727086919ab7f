#include "base/text.h"

#include <gtest/gtest.h>

namespace baton {
namespace {

TEST(Text, PrintableKeepsOrdinaryText) { EXPECT_EQ(printable("Grüße, 世界 🙂"), "Grüße, 世界 🙂"); }

TEST(Text, PrintableEscapesWhatCouldForgeALineOrDriveATerminal) {
  EXPECT_EQ(printable("a\nb\x1b[2J"), "a\\x0ab\\x1b[2J");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("\xff\xe4\xb8"), "\\xff\\xe4\\xb8");
}

}  // namespace
}  // namespace baton
