// Collectives taken whole, calls that are replayed, and the run around the engine.
#include <gtest/gtest.h>

#include "engines/flow_runs.hpp"
#include "workload/collectives/plan.hpp"

namespace nodrop::testing {
namespace {

TEST(Patterns, TheRingsClosedFormIsTheSumOfItsRounds) {
  const Fabric fabric = fabric_of(star(6), {"topology.gpus_per_server=2"});
  const CollectiveGroup group({0, 1, 2, 3, 4, 5}, {fabric, 2, 2, false},
                              {.algorithm = CollectiveAlgorithm::ring, .chunk = 1024_B});
  for (const CollectiveOp op : {CollectiveOp::allreduce, CollectiveOp::allgather, CollectiveOp::reduce_scatter}) {
    for (const CollectiveGroup::Member member : {0, 3, 5}) {
      const auto plan = plan_collective(group, member, {.op = op, .size = 1'000'003_B});
      for (std::uint32_t strand = 0; strand < plan->strands; ++strand) {
        const std::vector<Stream> short_way = plan->streams(strand), long_way = plan->CollectivePlan::streams(strand);
        const auto fields = [](const Stream& stream) {
          return std::tuple(stream.sends, stream.peer, stream.size, stream.messages);
        };
        EXPECT_TRUE(std::ranges::equal(short_way, long_way, {}, fields, fields));
      }
    }
  }
}

TEST(Patterns, ALargeRingIsAFlowForEachEdgeAndTakesItsWireTime) {
  const Value summary = by_flows(star(16) + collective("allreduce", "16GiB", "algorithm = 'ring'"));
  const std::int64_t chunks = 2 * 15 * 2048;  // of 512 KiB, for each member
  EXPECT_NEAR(figure(summary, "end_us") / (chunks * wire_us(512 << 10)), 1, 1e-4);
  EXPECT_EQ(figure(summary, "flows.completed"), 16 * chunks);
  EXPECT_EQ(figure(summary, "approximate.skipped_flows"), 16 * chunks);
  EXPECT_TRUE(summary["fct_us"]["mean"].is_null());
  EXPECT_NEAR(figure(summary, "ideal_us"), chunks * (512 << 10) * 80e-6, 1);
}

TEST(Patterns, ARingOverLongCablesIsHeldToItsChunksInFlight) {
  const Value summary =
      by_flows(star(4) + collective("allreduce", "4GiB", "algorithm = 'ring'"), {"topology.delay=1ms"});
  const double rounds = 2 * 3 * 2048 / 8.0;  // each of eight chunks crosses two cables in a round
  EXPECT_NEAR(figure(summary, "end_us") / (rounds * (2000 + wire_us(512 << 10))), 1, 0.002);
}

TEST(Patterns, ARingTakesThePaceOfItsSlowestEdge) {
  const std::string toml = star(8) + collective("allreduce", "1GiB", "algorithm = 'ring'") +
                           fault("slow-link", "link = ['host3', 'switch0']\nspeed = '25G'");
  EXPECT_NEAR(figure(by_flows(toml), "end_us") / (2 * 7 * 256 * wire_us(512 << 10, 25)), 1, 0.01);
}

TEST(Patterns, EveryAlgorithmMovesWhatPacketsMoveInTheSameTime) {
  for (const auto& [op, algorithm] : {std::pair("allreduce", "ring"),
                                      {"allreduce", "tree"},
                                      {"allreduce", "hierarchical"},
                                      {"allreduce", "in-network"},
                                      {"allreduce", "halving-doubling"},
                                      {"alltoall", "pxn"},
                                      {"broadcast", "ring"}}) {
    const bool has_chunks = std::string(algorithm) != "pxn" && std::string(algorithm) != "halving-doubling";
    const std::string toml = star(8) + collective(op, "4MB",
                                                  fmt::format("algorithm = '{}'\nrepeat = 4\n{}", algorithm,
                                                              has_chunks ? "chunk = '8KiB'" : ""));
    const Value flows = by_flows(toml, {"topology.gpus_per_server=2"}),
                packets = by_packets(toml, {"topology.gpus_per_server=2"});
    EXPECT_EQ(flows["bytes"], packets["bytes"]) << algorithm;
    EXPECT_EQ(flows["flows"], packets["flows"]) << algorithm;
    EXPECT_NEAR(figure(flows, "end_us") / figure(packets, "end_us"), 1, 0.08) << op << ' ' << algorithm;
  }
}

std::string pipeline_job(const std::string& more) {
  return "[[traffic]]\nname = 'job'\nkind = 'training'\nlayers = 4\nhidden = 512\nsequence = 512\ncompute = '200us'\n"
         "pp = 2\nmicro_batches = 8\n" +
         more;
}

// Between two racks the reduction in the switches sets the pace, and its last round still has to pass the NICs.
TEST(Patterns, AnNvlsTreeEndsWhenItsLastChannelDoes) {
  const std::string toml =
      "server.model = 'gb200-nvl72'\nnic.model = 'connectx-7'\nswitch.profile = 'infiniband'\n[topology]\nkind = "
      "'rail'\n"
      "servers = 36\ngpus_per_server = 4\nspeed = '400G'\n" +
      collective("allreduce", "1GiB");
  EXPECT_NEAR(figure(by_flows(toml), "end_us") / figure(by_packets(toml), "end_us"), 1, 0.03);
}

// The pipeline through the slow link must not take the times of the others.
TEST(Replays, SendsLearnOnlyFromThoseThatAreAlike) {
  const std::string toml = star(8) + pipeline_job("qps = 4\npp_overlap = false\noverlap = false\niterations = 3\n") +
                           fault("slow-link", "link = ['host3', 'switch0']\nspeed = '25G'");
  const Value flows = by_flows(toml, {"nic.cc=none"}), packets = by_packets(toml, {"nic.cc=none"});
  EXPECT_GT(figure(flows, "approximate.skips"), 100);
  EXPECT_EQ(flows["bytes"], packets["bytes"]);
  EXPECT_NEAR(figure(flows, "end_us") / figure(packets, "end_us"), 1, 0.05);
}

// A trace of jitter makes every rank run every iteration.
TEST(Ideal, OnePipelineAndAFewIterationsStandForAll) {
  const std::string toml = star(72) + pipeline_job("iterations = 12\n");
  const Value few = by_flows(toml), all = by_flows(toml + "jitter = 1e-9\n");
  EXPECT_NEAR(figure(few, "ideal_us") / figure(all, "ideal_us"), 1, 0.03);
  EXPECT_NEAR(figure(few, "traffic.job.network_share"), figure(all, "traffic.job.network_share"), 0.02);
}

TEST(Replays, RepeatedAllToAllsCostAFewAndAddUpToAll) {
  const auto run = [](int repeat) {
    return by_flows(star(8) + collective("alltoall", "8MiB", fmt::format("repeat = {}", repeat)));
  };
  const Value one = run(1), many = run(1000);
  EXPECT_GT(figure(many, "approximate.reused_collectives"), 990);
  EXPECT_NEAR(figure(many, "end_us") / figure(one, "end_us"), 1000, 1);
  EXPECT_EQ(figure(many, "packets.data_hops"), 1000 * 8 * 7 * 256 * 2);
  EXPECT_EQ(figure(many, "bytes.delivered"), 1000.0 * 8 * 7 * (1 << 20));
}

// The NIC of host0 has all the bytes of both to send, whatever was learnt before the flow began.
TEST(Replays, ANewcomerIsFeltAndFeelsThem) {
  const std::string toml = star(3) + collective("alltoall", "8MiB", "ranks = [0, 1]\nrepeat = 200") +
                           flow("late", 0, 2, 50 << 22, "start = '10ms'");
  const Value summary = by_flows(toml);
  EXPECT_GT(figure(summary, "approximate.reused_collectives"), 80);
  EXPECT_NEAR(figure(summary, "traffic.late.time_us") / wire_us(50 << 22), 2, 0.04);
  EXPECT_NEAR(figure(summary, "end_us") / (250 * wire_us(4 << 20)), 1, 0.02);
}

// The incast is on the way of the job's ACKs alone, and ends early.
TEST(Replays, NothingIsLearntWhileAStrangerHoldsUpTheAcks) {
  const std::string toml = star(4) + collective("gather", "128KiB", "ranks = [0, 1]\nrepeat = 2000") +
                           "[[traffic]]\nkind = 'incast'\nfrom = '2-3'\nto = 1\nsize = '40MB'\n";
  const double alone = 2000 * (wire_us(65'536) + 4.4), incast = wire_us(80'000'000);
  EXPECT_NEAR(figure(by_flows(toml), "end_us") / (alone + incast), 1, 0.03);
}

// The incast's senders are done long before their bytes have left the queue.
TEST(Replays, NothingIsLearntWhileAStrangersQueueDrains) {
  const std::string toml =
      "seed = 9160\nnic.cc = 'none'\n[topology]\nkind = 'leaf-spine'\nleaves = 8\nspines = 2\nhosts_per_leaf = 2\n"
      "uplink_cable = '200m'\nspeed = '200G'\n" +
      collective("alltoall", "128KB", "ranks = [6, 13]\nrepeat = 600") +
      "[[traffic]]\nname = 'b'\nkind = 'incast'\nfrom = [11, 13, 0, 7, 5, 8, 10]\nto = 12\nsize = '16MB'\n";
  EXPECT_NEAR(figure(by_flows(toml), "end_us") / figure(by_packets(toml), "end_us"), 1, 0.03);
}

// The first calls each wait for a message of 4 MB at the scale-up port of host 1, and the other 595 for nothing. Or
// those messages come later, and the calls are being replayed by then.
TEST(Replays, NothingIsLearntOrReplayedWhileAScaleUpPortIsShared) {
  const std::string job = star(4) + collective("allreduce", "128KB", "ranks = [1, 2]\nrepeat = 600") +
                          "[[traffic]]\nname = 'b'\nkind = 'collective'\nop = 'gather'\nranks = [0, 1, 3]\n";
  for (const std::string visitor : {"size = '12MB'\nrepeat = 5\n", "size = '12MB'\nrepeat = 50\nstart = '300us'\n"}) {
    for (const char* model : {"server.model=", "server.model=h100"}) {
      const Keys keys = {"topology.gpus_per_server=4", model};
      const Value flows = by_flows(job + visitor, keys);
      EXPECT_NEAR(figure(flows, "end_us") / figure(by_packets(job + visitor, keys), "end_us"), 1, 0.03)
          << visitor << model;
    }
  }
}

// Neither a job that has left, nor the cuts that an incast has brought, may set the pace of the calls that follow.
TEST(Replays, WhatHasPassedIsNotReplayed) {
  const Keys keys = {"nic.cc=dcqcn", "switch.ecn.min=200KB", "switch.ecn.max=200KB"};  // which leaves out chance
  const std::string job = star(6) + collective("alltoall", "1MB", "ranks = [0, 1]\nrepeat = 1500") + "[[traffic]]\n";
  for (const std::string visitor : {"kind = 'incast'\nfrom = '2-5'\nto = 1\nsize = '4MB'\n",
                                    "kind = 'collective'\nop = 'gather'\nranks = '1-5'\nsize = '8MB'\nrepeat = 5\n"}) {
    const std::string toml = job + visitor;
    const Value flows = by_flows(toml, keys);
    EXPECT_GT(figure(flows, "approximate.reused_collectives"), 500);
    EXPECT_NEAR(figure(flows, "end_us") / figure(by_packets(toml, keys), "end_us"), 1, 0.04) << visitor;
  }
}

TEST(Replays, AFaultVoidsWhatWasLearnt) {
  const std::string toml = star(2) + collective("alltoall", "8MiB", "repeat = 200") +
                           fault("slow-link", "link = ['host1', 'switch0']\nspeed = '50G'\nat = '34.7ms'");
  EXPECT_NEAR(figure(by_flows(toml), "end_us") / (300 * wire_us(4 << 20)), 1, 0.02);
}

class Sampler final : public Observer {
 public:
  Time next_sample() const override { return next_; }
  void on_sample(Time now, const Probe& probe) override {
    delivered.push_back(probe.tally().delivered / 1_B);
    sent.push_back(probe.counters(0).bytes / 1_B);
    next_ = now + 1370_us;
  }

  std::vector<double> delivered, sent;

 private:
  Time next_;
};

TEST(FlowRuns, ObserversAndThreadsChangeNothingAndSeeBytesAsTheyMove) {
  const std::string toml =
      leaf_spine(4, 1, 2) +
      collective("allreduce", "256MB", "algorithm = 'ring'\nranks = [0, 2, 4, 6, 1, 3, 5, 7]\nrepeat = 6");
  Sampler sampler;
  const Value watched =
      summary_with(toml, {"nic.cc=dcqcn"}, {.threads = 2, .engine = EngineChoice::flow, .observers = {&sampler}});
  EXPECT_EQ(watched, by_flows(toml, {"nic.cc=dcqcn"}));
  for (const std::vector<double>& series : {sampler.delivered, sampler.sent}) {
    EXPECT_EQ(std::adjacent_find(series.begin(), series.end(), std::greater{}), series.end());
    EXPECT_NEAR(series[series.size() / 4] / series.back(), 0.25, 0.03);  // in the middle of the second call
  }
}

TEST(FlowRuns, AStoppedRunCountsWhatHasArrived) {
  for (const std::string& traffic :
       {flow("f", 0, 1, 1'000'000'000), collective("broadcast", "4GB", "algorithm = 'ring'")}) {
    const Value summary = by_flows(star(2) + traffic, {"stop=10ms"});
    EXPECT_EQ(summary["status"].string(), "stopped");
    EXPECT_NEAR(figure(summary, "bytes.delivered") / (125e6 * 4096 / 4178), 1, 0.002);
    EXPECT_TRUE(summary["ideal_us"].is_null());
  }
}

TEST(EngineChoice, PacketsUpToABillionHopsAndWhereTheyAreNeeded) {
  const auto plan_for = [](const std::string& toml, const Keys& keys = {}) {
    return plan_run(Model(scenario_of(toml, keys)), {});
  };
  const auto ring = [](const char* size) { return star(16) + collective("allreduce", size, "algorithm = 'ring'"); };
  EXPECT_EQ(plan_for(ring("32GiB")).packet_hops, 2 * 15 * (32.0 * (1 << 30) / 4096) * 2);
  EXPECT_EQ(plan_for(ring("32GiB")).engine, EngineChoice::packet);
  EXPECT_EQ(plan_for(ring("128GiB")).engine, EngineChoice::flow);
  EXPECT_EQ(plan_for(ring("128GiB"), {"stop=1ms"}).engine, EngineChoice::packet);
  const RunPlan lossy = plan_for(ring("128GiB") + fault("loss", "probability = 0.01"));
  EXPECT_EQ(lossy.engine, EngineChoice::packet);
  EXPECT_NE(lossy.note.value_or(Finding{}).message.find("loss"), std::string::npos);
}

// The job offers its bytes a call at a time, so what has been offered says nothing of what is left.
TEST(Progress, IsTheShareOfThePlannedBytesInBothEngines) {
  for (const EngineChoice engine : {EngineChoice::packet, EngineChoice::flow}) {
    std::vector<Progress> seen;
    const auto note = [&](const Progress& progress) { return seen.push_back(progress), true; };
    const Value summary = summary_with(star(4) + collective("alltoall", "1MB", "repeat = 100"), {},
                                       {.threads = 2, .engine = engine, .go_on = note});
    const auto halfway = std::ranges::find_if(
        seen, [&](const Progress& at) { return microseconds(at.now) >= figure(summary, "end_us") / 2; });
    ASSERT_NE(halfway, seen.end());
    EXPECT_NEAR(halfway->share_done, 0.5, 0.03);
  }
}

}  // namespace
}  // namespace nodrop::testing
