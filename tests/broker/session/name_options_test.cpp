#include "broker/session/name_options.h"

#include <gtest/gtest.h>

#include "tests/broker/rig/rig.h"

namespace baton::session {
namespace {

TEST(NameOptions, TheyBecomeAPolicyASelectorAndAPriority) {
  const auto options =
      NameOptions::parse(
          "q?last-value=true&ring-size=-1&auto-delete-delay=1500&filter-string=a=1&consumer-priority=-2&")
          .value();
  EXPECT_EQ(options.name, "q");
  EXPECT_EQ(options.queue,
            (queues::QueueOptions{{.last_value_key = "_AMQ_LVQ_NAME", .auto_delete_delay = 1500ms}, "a=1"}));
  EXPECT_EQ(options.consumer_priority, -2);
}

TEST(NameOptions, AnotherQuestionMarkIsPartOfTheName) {
  for (const char* name : {"q", "why?", "page?id=1"}) EXPECT_FALSE(NameOptions::parse(name)) << name;
}

TEST(NameOptions, WhatBatonLacksIsRefused) {
  const auto refusal = [](const char* name) { return test::refusal_of([&] { NameOptions::parse(name); }); };
  for (const char* name : {"q?purge-on-no-consumers=true", "q?exclusive=true&typo=1", "q?max-consumers=0"})
    EXPECT_EQ(refusal(name), Refused::Why::kUnsupported) << name;
  for (const char* name : {"q?ring-size=big", "q?consumer-priority=1x"})
    EXPECT_EQ(refusal(name), Refused::Why::kInvalid) << name;
}

}  // namespace
}  // namespace baton::session
