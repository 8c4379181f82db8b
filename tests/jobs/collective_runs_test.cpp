// Collectives, packet by packet.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "model/model.hpp"
#include "run/simulate.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "support/simulate.hpp"

namespace nodrop {
namespace {

const std::string quiet = "nic = { cc = 'none', latency = '0ns' }\nswitch = { latency = '0ns', buffer = '64MB' }\n";

std::string scenario(const std::string& topology, const std::string& entry) {
  return fmt::format("{}topology = {{ {} }}\ntraffic = [{{ name = 'job', {} }}]\n", quiet, topology, entry);
}

std::string star(int hosts) { return fmt::format("kind = 'star', hosts = {}, speed = '100G', delay = '1us'", hosts); }

double job_figure(const Value& summary, const std::string& name) {
  EXPECT_EQ(summary["status"].string(), "completed");
  return summary["traffic"]["job"][name].number();
}

// Microseconds for a megabyte of payload, in packets of 4,096 + 82 bytes.
double megabyte_at(double gbps) { return 8000 / gbps * 4178 / 4096; }

TEST(CollectiveRuns, LargeArraysTakeTheTextbookTimes) {
  struct Case {
    const char* op;
    const char* algorithm;
    double passes;            // of the array over the busiest link
    double allowance = 1.03;  // for latency, acknowledgements and filling a pipeline
  };
  constexpr double others = 7 / 8.0;
  for (const Case& c : std::vector<Case>{{"allreduce", "ring", 2 * others},
                                         {"allreduce", "halving-doubling", 2 * others},
                                         {"allreduce", "direct", 2 * others},
                                         {"allreduce", "hierarchical", 2 * others},
                                         {"allreduce", "tree", 2, 1.1},
                                         {"allreduce", "in-network", 1, 1.1},
                                         {"reduce-scatter", "ring", others},
                                         {"allgather", "halving-doubling", others},
                                         {"alltoall", "direct", others},
                                         {"gather", "direct", others},
                                         {"scatter", "direct", others},
                                         {"broadcast", "ring", 1, 1.1},
                                         {"broadcast", "tree", 2, 1.1},
                                         {"reduce", "ring", 1, 1.1},
                                         {"scan", "ring", 1, 1.1},
                                         {"scan", "halving-doubling", 3}}) {
    const std::string entry =
        fmt::format("kind = 'collective', size = '8MB', op = '{}', algorithm = '{}'", c.op, c.algorithm);
    const double ratio =
        job_figure(testing::summary_of(scenario(star(8), entry)), "time_us") / (c.passes * 8 * megabyte_at(100));
    EXPECT_GE(ratio, 1) << entry;
    EXPECT_LT(ratio, c.allowance) << entry;
  }
}

TEST(CollectiveRuns, SmallArraysTakeTwoLinksForEachHopAndTheLastAcknowledgement) {
  for (const auto& [algorithm, hops] : {std::pair{"ring", 30}, {"tree", 8}, {"halving-doubling", 8}, {"direct", 2}}) {
    const std::string entry = fmt::format("kind = 'collective', size = 64, algorithm = '{}'", algorithm);
    EXPECT_NEAR(job_figure(testing::summary_of(scenario(star(16), entry)), "time_us"), 2 * (hops + 1), 0.8)
        << algorithm;
  }
}

// Under the default settings, in which DCQCN cuts a tree's senders.
TEST(CollectiveRuns, AutoIsNearTheFasterOfRingAndTree) {
  const auto ratio = [](const std::string& topology, const char* size, const std::vector<std::string>& settings = {}) {
    const auto time = [&](const char* algorithm) {
      const std::string text = fmt::format(
          "topology = {{ {} }}\ntraffic = [{{ name = 'job', kind = 'collective', size = '{}', algorithm = '{}' }}]",
          topology, size, algorithm);
      return job_figure(testing::summary_of(text, settings), "time_us");
    };
    return time("auto") / std::min(time("ring"), time("tree"));
  };
  for (const char* topology :
       {"kind = 'star', hosts = 6, speed = '50G'", "kind = 'star', hosts = 24, speed = '50G'",
        "kind = 'leaf-spine', leaves = 3, spines = 8, hosts_per_leaf = 8, speed = '50G', delay = '2us'",
        "kind = 'rail', servers = 2, gpus_per_server = 4, speed = '50G'",
        "kind = 'rail', servers = 6, gpus_per_server = 2, speed = '50G'"}) {
    for (const char* size : {"4KB", "300KB", "3MB"}) EXPECT_LT(ratio(topology, size), 1.1) << topology << ", " << size;
  }
  // Here the cuts alone decide: the tree is the faster only without them.
  EXPECT_EQ(ratio("kind = 'star', hosts = 32, speed = '25G'", "1MB"), 1);
  EXPECT_EQ(ratio("kind = 'star', hosts = 32, speed = '25G'", "1MB", {"nic.cc=none"}), 1);
}

TEST(CollectiveRuns, RingsFillEveryPortOfEveryRail) {
  const std::string entry = "kind = 'collective', size = '64MB', algorithm = ";
  for (const char* fabric : {"speed = '100G', rail_only = true", "speed = '50G', links_per_leaf = 2",
                             "speed = '50G', planes = 2", "speed = '50G', dual_homed = true"}) {
    const std::string topology = fmt::format("kind = 'rail', servers = 3, gpus_per_server = 4, {}", fabric);
    const double rails = 4 * 1000 / megabyte_at(100);
    EXPECT_NEAR(job_figure(testing::summary_of(scenario(topology, entry + "'ring'")), "busbw_gbytes_s"), rails,
                0.02 * rails)
        << fabric;
    // Only 2 (3 - 1) / 3 of the array leaves a server, where a ring has 2 (12 - 1) / 12.
    EXPECT_NEAR(job_figure(testing::summary_of(scenario(topology, entry + "'hierarchical'")), "busbw_gbytes_s"),
                rails * 11 / 8, 0.06 * rails)
        << fabric;
  }
}

TEST(CollectiveRuns, PxnKeepsAnAllToAllOffTheSpines) {
  const auto hops = [](const std::string& algorithm) {
    const std::string entry = "kind = 'collective', op = 'alltoall', size = '32KiB', algorithm = " + algorithm;
    return testing::summary_of(
               scenario("kind = 'rail', servers = 2, gpus_per_server = 4", entry))["packets"]["data_hops"]
        .integer();
  };
  EXPECT_EQ(hops("'pxn'"), 8 * 4 * 2);
  EXPECT_EQ(hops("'direct'"), 8 * (2 + 3 * 4));
}

TEST(CollectiveRuns, SwitchesReduceEachRailsShard) {
  for (const char* size : {"0", "5", "'16MB'"}) {
    const Value summary = testing::summary_of(
        scenario("kind = 'rail', servers = 4, gpus_per_server = 2, rail_only = true",
                 fmt::format("kind = 'collective', algorithm = 'in-network', repeat = 2, size = {}", size)));
    EXPECT_LT(job_figure(summary, "operation_us"), 1.15 * 8 * megabyte_at(100)) << size;
  }
}

TEST(CollectiveRuns, ARankThatLosesItsPeerReportsNoBandwidth) {
  const Value summary =
      testing::summary_of(scenario(star(3), "kind = 'collective', size = '1MB'") +
                          "fault = [{ kind = 'link-down', at = '20us', link = ['host1', 'switch0'] }]");
  EXPECT_EQ(summary["status"].string(), "failed");
  EXPECT_TRUE(summary["traffic"]["job"]["busbw_gbytes_s"].is_null());
}

}  // namespace
}  // namespace nodrop
