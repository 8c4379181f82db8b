#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>

#include "support/files.hpp"
#include "support/simulate.hpp"

namespace nodrop::testing {
namespace {

using ::testing::HasSubstr;

// Links of 100G and 1 us, and nothing else that takes time: a small message arrives after a little over 2 us.
Value run(const std::string& keys, const std::vector<std::string>& assignments = {}) {
  return summary_of(
      fmt::format("topology = {{ kind = 'clos', hosts = 9, delay = '1us' }}\nswitch.latency = '0ns'\n"
                  "nic = {{ cc = 'none', latency = '0ns', tcp.message_cost = '0ns' }}\ntraffic = {{ name = 't', {} }}",
                  keys),
      assignments);
}

double service_figure(const Value& summary, const std::string& key) {
  return summary.at_path("traffic.t." + key).number();
}

constexpr double packet_us = (4096 + 82) * 8 / 100'000.0;

TEST(Request, EndsWhenTheLastAnswerHasCrossedTheClientsLink) {
  const Value summary = run("kind = 'request', from = 0, size = 409600, service_time = '50us', repeat = 3");
  EXPECT_EQ(service_figure(summary, "requests"), 3);
  EXPECT_NEAR(service_figure(summary, "latency_us.max"), 2 + 50 + 2 + 801 * packet_us, 1);
  EXPECT_EQ(summary.at_path("bytes.delivered").integer(), 3 * 8 * (409600 + 64));
}

TEST(Request, AnIntervalDoesNotWaitForAnswers) {
  const std::string keys = "kind = 'request', from = 'all', fan_out = 3, size = 100, service_time = '1ms', repeat = 10";
  const Value open = run(keys + ", interval = '10us'");
  EXPECT_EQ(open.at_path("flows.completed").integer(), 9 * 10 * 3 * 2);
  EXPECT_NEAR(service_figure(open, "time_us"), 9 * 10 + 1004, 3);
  EXPECT_NEAR(service_figure(run(keys), "time_us"), 10 * 1004, 5);
}

TEST(Storage, EachExchangeTakesItsTripsAndTheDrivesTime) {
  const std::string one = "kind = 'storage', from = 0, to = 1, queue_depth = 1, operations = 10";
  EXPECT_NEAR(service_figure(run(one), "read_latency_us.mean"), 2 + 80 + 2 + 2 * packet_us, 0.1);
  EXPECT_NEAR(service_figure(run(one + ", reads = 0"), "write_latency_us.mean"), 2 + 20 + 2 + 2 * packet_us, 0.1);
  // Without data in the capsule, the target first fetches them.
  EXPECT_NEAR(service_figure(run(one + ", reads = 0, in_capsule = 0"), "latency_us.mean"), 8 + 20 + 2 * packet_us,
              0.15);
  EXPECT_NEAR(service_figure(run(one + ", reads = 0, in_capsule = 0, transport = 'tcp'"), "latency_us.p50"), 28.7, 0.6);
}

TEST(Storage, EntriesShareTheirTargetsDrives) {
  const auto end_us = [](int second_target) {
    return summary_of(fmt::format(
        "topology = {{ kind = 'star', hosts = 4 }}\ntraffic = [{{ from = 0, to = 2, {0} }}, "
        "{{ from = 1, to = {1}, {0} }}]",
        "kind = 'storage', block = '10KB', operations = 200, drive_speed = '1GB/s'", second_target))["end_us"]
        .number();
  };
  EXPECT_NEAR(end_us(3), 2000 + 80, 20);  // 2 MB at 1 GB/s, and the last read's latency
  EXPECT_NEAR(end_us(2), 4000 + 80, 20);
}

TEST(Storage, IopsAreBoundByTheQueueOrTheDriveOrTheLink) {
  const std::string keys = "kind = 'storage', from = 0, to = 1, duration = '10ms'";
  const Value shallow = run(keys + ", queue_depth = 8");
  EXPECT_NEAR(service_figure(shallow, "iops") * service_figure(shallow, "latency_us.mean") / 1e6, 8,
              0.05);  // Little's law
  EXPECT_NEAR(service_figure(run(keys + ", queue_depth = 64, drive_speed = '1GB/s'"), "throughput_gbytes_s"), 1, 0.01);
  EXPECT_NEAR(service_figure(run(keys + ", block = '1MiB', queue_depth = 4, qps = 2"), "throughput_gbytes_s"),
              4096 / packet_us / 1000, 0.2);
}

TEST(Storage, MixesReadsAndWritesOverTheFrontEnd) {
  const Value summary = run("kind = 'storage', reads = '75%', block = 8192, operations = 200",
                            {"topology.gpus_per_server=3", "topology.front_end.storage=2"});
  EXPECT_EQ(service_figure(summary, "operations"), 3 * 200);
  EXPECT_EQ(summary.at_path("bytes.delivered").integer(), 600 * (64 + 8192 + 16));
  const double read = service_figure(summary, "read_latency_us.mean"),
               write = service_figure(summary, "write_latency_us.mean");
  EXPECT_NEAR((service_figure(summary, "latency_us.mean") - write) / (read - write), 0.75, 0.06);
}

TEST(FlowKinds, LeaveTheFrontEndOutUnlessItIsNamed) {
  const std::string toml =
      "topology = { kind = 'rail', servers = 2, gpus_per_server = 2, front_end.storage = 1 }\n"
      "traffic = { name = 't', kind = 'permutation', size = 1000 }";
  EXPECT_EQ(summary_of(toml).at_path("flows.completed").integer(), 4);
  EXPECT_EQ(summary_of(toml, {"traffic.t.hosts=front*, storage*"}).at_path("flows.completed").integer(), 3);
}

TEST(Services, RefuseWhatCannotWork) {
  for (const auto& [keys, words] :
       std::map<std::string, std::string>{{"kind = 'request', from = 0, to = 0, size = 1", "would ask only itself"},
                                          {"kind = 'request', from = 0, size = 1, fan_out = 9", "only 8 hosts to ask"},
                                          {"kind = 'request', from = 0, size = 1, verb = 'read'", "cannot use READ"},
                                          {"kind = 'request', from = 0, to = 'front0', size = 1", "separate networks"},
                                          {"kind = 'storage'", "traffic.to is missing"},
                                          {"kind = 'storage', to = 'all'", "no host is left"},
                                          {"kind = 'storage', to = 0, verb = 'send'", "its own verbs"}}) {
    EXPECT_THAT(refusal([given = keys] { run(given, {"topology.front_end.storage=0"}); }), HasSubstr(words));
  }
}

}  // namespace
}  // namespace nodrop::testing
