#include <gmock/gmock.h>

#include <future>

#include "nodrop/nodrop.hpp"

namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::ThrowsMessage;

// A packet of 4,096 bytes takes 4,178 on the wire, and the first 16 more: see docs/nic.md.
nodrop::Scenario two_flows() {
  return nodrop::Scenario::from_toml(R"([topology]
kind = "star"
hosts = 3
speed = "100G"

[[traffic]]
name = "a.b"
kind = "incast"
from = "1-2"
to = 0
size = 4096000
)");
}

TEST(Api, ARunHasItsSummaryAndItsTables) {
  const nodrop::Results results = two_flows().set("nic.cc", "none").run();
  EXPECT_TRUE(results.ok());
  EXPECT_EQ(results.word("status"), "completed");
  EXPECT_NEAR(results.number("end_us"), 2 * 1000 * 4178 * 8 / 100e3, 6);
  EXPECT_EQ(results.number("traffic.a.b.flows.completed"), 2);
  EXPECT_THAT(results.column_names("flows"), Contains("fct_us"));
  EXPECT_THAT(std::get<std::vector<std::int64_t>>(results.column("flows", "bytes")), ElementsAre(4096000, 4096000));
  EXPECT_THAT(results.findings(), Contains(Field(&nodrop::Finding::rule, "incast")));
}

TEST(Api, WhatIsNotThereIsNamed) {
  const nodrop::Results results = two_flows().run({.tables = false});
  EXPECT_THAT([&] { results.number("end"); }, ThrowsMessage<std::out_of_range>(HasSubstr("no field \"end\"")));
  EXPECT_THAT([&] { results.number("status"); }, ThrowsMessage<std::out_of_range>(HasSubstr("not a number")));
  EXPECT_THAT([&] { results.column("flows", "bytes"); }, ThrowsMessage<std::out_of_range>(HasSubstr("asked for")));
}

TEST(Api, AMistakeHasItsPlace) {
  EXPECT_THAT([] { nodrop::Scenario::from_toml("[topology]\nkind = \"star\"\nhots = 3\n").run(); },
              ThrowsMessage<nodrop::InputError>(HasSubstr("<scenario>:3:")));
  EXPECT_THROW(two_flows().run({.threads = -1}), nodrop::InputError);
  EXPECT_THROW(nodrop::Scenario::from_json("[]"), nodrop::InputError);
}

TEST(Api, SettingAKeyLeavesCopiesAlone) {
  const nodrop::Scenario original = two_flows();
  nodrop::Scenario copy = original;
  copy.set("topology.hosts", "5");
  EXPECT_THAT(original.toml(), HasSubstr("hosts = 3"));
  EXPECT_THAT(nodrop::Scenario::from_json(copy.json()).toml(), HasSubstr("hosts = 5"));
}

TEST(Api, AFabricThatFailsIsAResult) {
  EXPECT_TRUE(two_flows().check().ok());
  const nodrop::Results results = two_flows().set("switch.pfc.headroom", "1KB").check();
  EXPECT_FALSE(results.ok());
  EXPECT_EQ(results.findings().front().severity, "error");
}

TEST(Api, ARunCanBeInterrupted) {
  const nodrop::Results results = two_flows().run({.go_on = [](double share_done) { return share_done < 0.3; }});
  EXPECT_FALSE(results.ok());
  EXPECT_EQ(results.word("status"), "interrupted");
  EXPECT_LT(results.number("bytes.delivered"), 8192000);
}

TEST(Api, ThreadsMayShareAScenario) {
  const nodrop::Scenario scenario = two_flows();
  const auto end = [&] { return scenario.run().number("end_us"); };
  auto other = std::async(std::launch::async, end);
  EXPECT_EQ(end(), other.get());
}

TEST(Api, ASweepRunsEachValue) {
  const nodrop::Results results = two_flows().set("nic.cc", "none").sweep({.vary = {"topology.speed=100G,200G"}});
  EXPECT_NEAR(results.number("runs.0.summary.end_us") / results.number("runs.1.summary.end_us"), 2, 0.03);
}

}  // namespace
