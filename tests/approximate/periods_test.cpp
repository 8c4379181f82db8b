#include "approximate/both_ways.hpp"
#include "core/json.hpp"
#include "support/files.hpp"

namespace nodrop::testing {
namespace {

constexpr std::string_view small_model = "layers = 4\nhidden = 64\nsequence = 512\n";

std::string training(std::string_view lines) { return job("training", std::string(small_model).append(lines)); }

TEST(PeriodSkips, RepeatsOfACollectiveAreCountedInFull) {
  const BothWays runs(star(4) + job("collective", "op = \"alltoall\"\nsize = \"200KB\"\nrepeat = 1500"));
  EXPECT_LT(runs.error("traffic.job.operation_us"), 0.005);
  EXPECT_LT(runs.error("packets.data_hops"), 0.02);
  EXPECT_GT(figure(runs.fast, "approximate.repeated_us"), 0.7 * figure(runs.exact, "end_us"));
}

TEST(PeriodSkips, AMillionIterationsTakeAsLongAsTheFirstFewSay) {
  const std::string toml = star(4) + training("compute = \"5ms\"");
  const Value few = summary_of(toml, {"traffic.job.iterations=3"});
  const Value many = approximately(toml, {"traffic.job.iterations=1000000"});
  EXPECT_NEAR(figure(many, "end_us") / 1e6, figure(few, "end_us") / 3, 0.002 * figure(few, "end_us") / 3);
  EXPECT_EQ(figure(many, "bytes.delivered") / 1e6, figure(few, "bytes.delivered") / 3);
}

TEST(PeriodSkips, MoreBytesThanCanBeCountedAreRefused) {
  const std::string toml =
      star(16) + job("collective", "op = \"allgather\"\nsize = \"32GB\"\nchunk = \"2GB\"\nrepeat = 10000000");
  EXPECT_NE(refusal([&] { approximately(toml, {"topology.speed=1600G"}); }).find("4 exabytes"), std::string::npos);
}

TEST(PeriodSkips, MicroBatchesOfAPipelineWithAStraggler) {
  const BothWays runs(
      star(8) +
      training("pp = 4\nmicro_batches = 100\ncompute = \"300ms\"\nstragglers = 3\nstraggler_slowdown = 1.05"));
  for (const char* path : {"end_us", "traffic.job.compute_us"}) EXPECT_LT(runs.error(path), 0.005) << path;
  EXPECT_GT(figure(runs.fast, "approximate.repeated_us"), 0.5 * figure(runs.exact, "end_us"));
}

TEST(PeriodSkips, EveryCheckpointIsWritten) {
  const BothWays runs(
      star(5) + training("compute = \"3ms\"\niterations = 100\ncheckpoint = { to = 4, every = 10, size = \"8MB\" }"));
  EXPECT_LT(runs.error("end_us"), 0.005);
  EXPECT_LT(runs.error("traffic.job.exposed_checkpoint_us"), 0.05);
  EXPECT_GT(figure(runs.fast, "approximate.repeated_us"), 0.7 * figure(runs.exact, "end_us"));
}

TEST(PeriodSkips, JitterIsAveragedOverManyIterations) {
  const BothWays runs(star(4) + training("compute = \"3ms\"\niterations = 200\njitter = 0.1"));
  EXPECT_LT(runs.error("end_us"), 0.01);
  EXPECT_GT(figure(runs.fast, "approximate.repeated_us"), 0.5 * figure(runs.exact, "end_us"));
}

TEST(PeriodSkips, OtherTrafficMeetsTheJobWhenItStarts) {
  const BothWays runs(star(5) +
                      job("collective", "op = \"allgather\"\nranks = \"0-3\"\nsize = \"200KB\"\nrepeat = 1500") +
                      flow("late", 4, 0, 20'000'000, "start = \"15ms\""));
  EXPECT_GT(figure(runs.exact, "traffic.late.time_us"), 1.1 * wire_us(20'000'000));
  EXPECT_LT(runs.error("traffic.late.time_us"), 0.03);
  EXPECT_LT(runs.error("end_us"), 0.01);
  EXPECT_GT(figure(runs.fast, "approximate.repeated_us"), 10'000);
}

TEST(PeriodSkips, CollectivesInsideAServerAreReused) {
  const BothWays runs(star(8) + "gpus_per_server = 4\n" + training("tp = 4\nmicro_batches = 2\ncompute = \"1ms\""));
  EXPECT_LT(runs.error("end_us"), 0.002);
  EXPECT_LT(runs.error("traffic.job.exposed_tp_us"), 0.01);
  EXPECT_EQ(figure(runs.fast, "approximate.reused_collectives"), 2 * (2 * 4 * 2 * 2 - 2));  // each server simulates two
}

// Asks for the counters at odd times.
struct Sampler final : Observer {
  Time next_sample() const override { return last + Time{77'777'777}; }
  void on_sample(Time now, const Probe& probe) override {
    last = now;
    EXPECT_GE(probe.tally().delivered, delivered);
    delivered = probe.tally().delivered;
  }

  Time last;
  Bytes delivered;
};

TEST(PeriodSkips, NeitherThreadsNorObserversChangeTheResults) {
  const std::string toml = leaf_spine(4, 2, 2) + flow("long", 0, 7, 50'000'000) +
                           training("pp = 2\nmicro_batches = 20\niterations = 8\ncompute = \"30ms\"");
  const Value one = approximately(toml);
  EXPECT_GT(figure(one, "approximate.steady_us"), 0);
  EXPECT_GT(figure(one, "approximate.repeated_us"), 0);
  Sampler sampler;
  for (const RunOptions& options :
       {RunOptions{.threads = 3, .approximate = true}, RunOptions{.global_heap = true, .approximate = true},
        RunOptions{.threads = 1, .approximate = true, .observers = {&sampler}}})
    EXPECT_EQ(json_text(summary_with(toml, {}, options)), json_text(one));
  EXPECT_GT(sampler.delivered / 1_B, 0.99 * figure(one, "bytes.delivered"));
}

}  // namespace
}  // namespace nodrop::testing
