// Small training jobs, packet by packet: each axis's bytes against its formula, and times against closed forms.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "core/random.hpp"
#include "model/model.hpp"
#include "run/simulate.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "support/scenarios.hpp"
#include "support/simulate.hpp"

namespace nodrop {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A megabyte takes about 100 us on a link.
std::string job_on(const std::string& topology, const std::string& keys) {
  return fmt::format(
      "nic = {{ cc = 'none', latency = '0ns' }}\nswitch = {{ latency = '0ns', buffer = '64MB' }}\n"
      "topology = {{ {}, speed = '81.6G', delay = '10ns' }}\ntraffic = [{{ name = 'job', kind = 'training', {} }}]\n",
      topology, keys);
}

std::string hosts_apart(int hosts) { return fmt::format("kind = 'star', hosts = {}", hosts); }
std::string servers_of(int servers, int gpus) {
  return fmt::format("kind = 'star', hosts = {}, gpus_per_server = {}", servers * gpus, gpus);
}

// Whatever the job, the axes account for every byte and the breakdown for the whole iteration.
Value train(const std::string& topology, const std::string& keys, const std::vector<std::string>& settings = {}) {
  const Value summary = testing::summary_of(job_on(topology, keys), settings);
  const Value& job = summary["traffic"]["job"];
  EXPECT_EQ(summary["status"].string(), "completed") << keys;
  double bytes = 0, time = 0;
  for (const auto& [axis, part] : job["network_bytes"].members()) bytes += part.number();
  for (const auto& [name, part] : job["breakdown_us"].members()) {
    EXPECT_GE(part.number(), -1e-6) << name << ": " << keys;
    time += part.number();
  }
  EXPECT_EQ(bytes, summary.at_path("bytes.delivered").number()) << keys;
  EXPECT_NEAR(time, job["iteration_us"].number(), 1e-3) << keys;
  return job;
}

// Four layers of 12 h^2 parameters, and activations of 2 s h bytes.
const std::string tiny = "layers = 4, hidden = 64, heads = 8, sequence = 128, ";
constexpr double layer_parameters = 12 * 64 * 64, activation = 2 * 128 * 64;

double bytes_on(const char* axis, const std::string& topology, const std::string& keys) {
  return train(topology, tiny + keys)["network_bytes"][axis].number();
}

TEST(TrainingBytes, TensorParallelism) {
  const double gather = 4 * 3 * activation;  // in each layer, by four ranks
  const auto bytes = [](const std::string& keys) { return bytes_on("tp", hosts_apart(4), "tp = 4, " + keys); };
  EXPECT_EQ(bytes("sequence_parallel = false"), 4 * 2 * gather);
  EXPECT_EQ(bytes("sequence_parallel = false, recompute = 'full'"), 6 * 2 * gather);
  EXPECT_EQ(bytes("tp_overlap = true"), 10 * gather);
  EXPECT_EQ(bytes("tp_overlap = true, precision = 'fp8'"), (4 + 6 / 2.0) * gather);
  EXPECT_EQ(bytes("schedule = 'zero-bubble'"), 10 * gather);
  EXPECT_EQ(bytes_on("tp", servers_of(1, 4), "tp = 4"), 0);
}

TEST(TrainingBytes, ContextParallelism) {
  const double keys_and_values = 4 * 32 * 16;       // 4 T k, with a quarter of the heads
  const double ring = 4 * 4 * 3 * keys_and_values;  // of all layers and ranks
  const auto bytes = [](const std::string& keys) {
    return bytes_on("cp", hosts_apart(4), "cp = 4, kv_heads = 2, " + keys);
  };
  EXPECT_EQ(bytes("cp_exchange = 'ring'"), 3 * ring);
  EXPECT_EQ(bytes("recompute = 'selective'"), 4 * ring);
  EXPECT_EQ(bytes("cp_exchange = 'allgather'"), 3 * ring);
  EXPECT_EQ(bytes("cp_exchange = 'alltoall'"), 4 * 2 * 3 * (2 * activation / 4 + keys_and_values));
  EXPECT_EQ(bytes_on("dp", hosts_apart(4), "cp = 4"), 2 * 3 * 4 * 4 * layer_parameters);
}

TEST(TrainingBytes, Pipelines) {
  const auto bytes = [](const std::string& keys) {
    return bytes_on("pp", servers_of(2, 2), "tp = 2, pp = 2, micro_batches = 4, " + keys);
  };
  EXPECT_EQ(bytes("interleave = 1"), 2 * 4 * activation);
  EXPECT_EQ(bytes("interleave = 2"), 3 * 2 * 4 * activation);
  EXPECT_EQ(bytes("schedule = 'zero-bubble'"), 2 * 4 * activation);
  EXPECT_EQ(bytes("schedule = 'DualPipe'"), 2 * 4 * activation);
  EXPECT_EQ(bytes("sequence_parallel = false"), 2 * 2 * 4 * activation);
  EXPECT_EQ(bytes("sequence_parallel = false, scatter_gather = true"), 2 * 4 * activation);
  EXPECT_EQ(bytes("order = 'pp-tp'"), 0);
  EXPECT_EQ(bytes_on("dp", hosts_apart(2), "pp = 2, vocabulary = 100, tied_embeddings = true"), 2 * 4 * 100 * 64);
  EXPECT_EQ(bytes_on("dp", hosts_apart(2), "pp = 2, schedule = 'dualpipe'"), 2 * 4 * 4 * layer_parameters);
}

TEST(TrainingBytes, DataParallelism) {
  const double gather = 3 * 4 * layer_parameters * 2, scatter = 2 * gather;
  const auto bytes = [](const std::string& keys) {
    return bytes_on("dp", hosts_apart(4), "micro_batches = 3, " + keys);
  };
  for (const std::string overlap : {"overlap = true, ", "overlap = false, "}) {
    EXPECT_EQ(bytes(overlap + "sharding = 'none'"), 2 * scatter);
    EXPECT_EQ(bytes(overlap + "sharding = 'ZeRO-1', interleave = 2"), gather + scatter);
    EXPECT_EQ(bytes(overlap + "sharding = 'zero2'"), gather + 3 * scatter);
    EXPECT_EQ(bytes(overlap + "sharding = 'fsdp'"), 3 * (2 * gather + scatter));
    EXPECT_EQ(bytes(overlap + "sharding = 'fsdp', reshard = false"), 3 * (gather + scatter));
  }
  // Only the shards leave the servers, once.
  EXPECT_EQ(bytes_on("dp", servers_of(2, 4), "sharding = 'hsdp', micro_batches = 3"), 2 * 4 * 4 * layer_parameters);
}

TEST(TrainingBytes, Experts) {
  const std::string job = "experts = 8, experts_per_token = 4, ep = 8, dense_layers = 1, ";
  const auto copies = [&](const std::string& keys, double bytes_for_a_value) {
    return bytes_on("ep", servers_of(4, 2), job + keys) / (8 * 3 * 2 * 128 * 64 * bytes_for_a_value);
  };
  EXPECT_NEAR(copies("dispatch = 'per-expert'", 4), 4 * 0.75, 1e-3);
  EXPECT_NEAR(copies("dispatch = 'low-latency'", 4), 4 * 0.75, 1e-3);
  // A server has none of a token's experts in C(6, 4) of C(8, 4) cases.
  EXPECT_NEAR(copies("dispatch = 'per-server'", 4), 3 * (1 - 15 / 70.0), 1e-3);
  EXPECT_NEAR(copies("servers_per_token = 2, precision = 'fp8'", 3 + 4 / 128.0), 2 * 0.75, 1e-3);
  EXPECT_NEAR(copies("servers_per_token = 2, tp = 2, expert_tp = 1", 4), 2 * 0.75 / 2, 1e-3);
}

// 8 layers of 1 MB each, with activations of 1 MB.
const std::string small_job = "layers = 8, hidden = 500, sequence = 1000, parameters = 4e6, gradient_bytes = 2, ";

double time_of_job(const std::string& keys, int hosts) {
  return train(hosts_apart(hosts), small_job + keys)["time_us"].number();
}

TEST(Training, ALargeModelComputesAtTheGpusEfficiency) {
  const std::string job =
      "layers = 1, hidden = 400000, sequence = 1, micro_batch = 1000000, gpus = 1, efficiency = 0.5";
  EXPECT_NEAR(train(hosts_apart(2), job)["mfu"].number(), 0.5, 0.002);
  EXPECT_NEAR(train(hosts_apart(2), job + ", recompute = 'full'")["mfu"].number(), 0.5 * 3 / 4, 0.002);
  EXPECT_NEAR(train(hosts_apart(2), job + ", precision = 'fp8'")["mfu"].number(), 0.5 * 2, 0.01);
  EXPECT_NEAR(train(hosts_apart(2), "model = 'resnet-50', gpus = 1")["mfu"].number(), 0.4, 1e-6);
}

TEST(Training, OverlapHidesAllButTheLastBucket) {
  const double allreduce = 2 * 3 / 4.0 * 800;
  EXPECT_NEAR(time_of_job("compute = '12ms', bucket = 0, overlap = false, algorithm = 'ring'", 4), 12'000 + allreduce,
              40);
  EXPECT_NEAR(time_of_job("compute = '12ms', bucket = 0, algorithm = 'ring'", 4), 12'000 + allreduce / 8, 10);
  EXPECT_NEAR(time_of_job("compute = '12ms', bucket = '2MB', micro_batches = 2, algorithm = 'ring'", 4),
              12'000 + allreduce / 4, 10);
}

TEST(Training, OnlyTheFirstWeightsAndTheLastGradientsAreExposed) {
  EXPECT_NEAR(time_of_job("compute = '3ms', overlap = false, sharding = 'optimizer'", 4), 3000 + 2 * 600, 20);
  EXPECT_NEAR(time_of_job("compute = '12ms', bucket = 0, sharding = 'optimizer'", 4), 12'000 + 2 * 75, 10);
  EXPECT_NEAR(time_of_job("compute = '12ms', bucket = 0, sharding = 'optimizer', interleave = 4", 4), 12'000 + 2 * 75,
              10);
  EXPECT_NEAR(time_of_job("compute = '3ms', overlap = false, sharding = 'full'", 4), 3000 + 3 * 600, 80);
  EXPECT_NEAR(time_of_job("compute = '12ms', sharding = 'full'", 4), 12'000 + 3 * 75, 10);
}

TEST(Training, TensorParallelismBlocksForwardAndHidesBackward) {
  const Value job = train(hosts_apart(2), small_job + "compute = '120ms', tp = 2, sequence_parallel = false");
  EXPECT_NEAR(job.at_path("breakdown_us.compute").number(), 120'000, 0.01);
  EXPECT_NEAR(job.at_path("breakdown_us.tp").number(), 8 * 2 * 100, 40);
}

TEST(Training, APipelineIdlesWhileItFillsAndDrains) {
  for (const int batches : {1, 3, 12}) {
    const Value job = train(
        hosts_apart(4), fmt::format("layers = 8, hidden = 1, pp = 4, compute = '12ms', micro_batches = {}", batches));
    EXPECT_NEAR(job["iteration_us"].number(), 12'000.0 * (batches + 3) / batches, 5);
    EXPECT_NEAR(job.at_path("breakdown_us.bubble").number(), 12'000.0 * 3 / batches, 0.01);
  }
  const Value job = train(hosts_apart(4), small_job + "compute = '3ms', pp = 4, micro_batches = 1");
  EXPECT_NEAR(job.at_path("breakdown_us.bubble").number(), 3 * 3000, 0.01);
  EXPECT_NEAR(job.at_path("breakdown_us.pp").number(), 2 * 3 * 100, 10);
}

TEST(Training, TheStageWithMostLayersSetsThePace) {
  const auto time = [](const std::string& keys) {
    return train(hosts_apart(3),
                 "layers = 7, hidden = 1, pp = 3, compute = '70ms', micro_batches = 100" + keys)["iteration_us"]
        .number();
  };
  // The middle stage has three. It waits for the first once, and for the last less its own second forward pass.
  EXPECT_NEAR(time(""), 100 * 900 + 600 + (600 - 300), 100);
  EXPECT_NEAR(time(", stage_layers = [1, 1, 5]"), 100 * 1500 + 2 * 300, 100);
}

TEST(Training, APairOfPassesHidesItsExpertsTraffic) {
  const auto exposed = [](const char* overlap) {
    const std::string keys = fmt::format(
        "layers = 4, hidden = 250, sequence = 1000, experts = 4, ep = 4, micro_batches = 8, compute = '96ms', "
        "ep_overlap = {}",
        overlap);
    return train(hosts_apart(4), keys).at_path("breakdown_us.ep").number();
  };
  EXPECT_NEAR(exposed("false"), 8 * 4 * 4 * 75, 400);  // 1 MB is routed, of which three quarters leave
  EXPECT_LT(exposed("true"), 2 * 4 * 4 * 75);
}

TEST(Training, TheBusiestExpertSetsThePace) {
  const std::string experts = "compute = '0us', ep = 4, experts = 4, expert_parameters = 4e6";
  EXPECT_NEAR(time_of_job(experts, 4), 8 * 4 * 150, 100);
  // The busy rank takes in everything and then returns it, but the first to be answered starts its next dispatch early.
  EXPECT_NEAR(time_of_job(experts + ", expert_skew = 4", 4), 8 * 4 * 550, 8 * 4 * 60);
}

TEST(Training, EveryoneWaitsForAStraggler) {
  const Value job =
      train(hosts_apart(4),
            small_job + "compute = '3ms', stragglers = 2, straggler_slowdown = 2, overlap = false, algorithm = 'ring'");
  EXPECT_NEAR(job.at_path("breakdown_us.compute").number(), 6000, 0.01);
  EXPECT_NEAR(job.at_path("breakdown_us.dp").number(), 1200, 20);
  const double jittered =
      train(hosts_apart(16),
            "layers = 1, parameters = 16, compute = '3ms', jitter = 0.1, iterations = 20")["iteration_us"]
          .number();
  EXPECT_GT(jittered, 3000 * 1.07);  // the slowest of 16 is far above the mean of 5%
  EXPECT_LT(jittered, 3000 * 1.105);
}

TEST(Training, TimeLostToASlowLinkIsNotBookedToTheScaleUpInterconnect) {
  const std::string job = small_job + "compute = '3ms', tp = 2, pp = 2";
  const Value healthy = train(servers_of(2, 2), job);
  const Value slow =
      train(servers_of(2, 2), job, {"fault=[{ kind = 'slow-link', link = ['host0', 'switch0'], speed = '8G' }]"});
  EXPECT_GT(slow.at_path("breakdown_us.pp").number(), healthy.at_path("breakdown_us.pp").number() + 900);
  for (const char* same : {"exposed_tp_us", "breakdown_us.tp", "breakdown_us.bubble"})
    EXPECT_NEAR(slow.at_path(same).number(), healthy.at_path(same).number(), 0.01) << same;
}

TEST(Training, ParameterServersTakeAllGradientsAndThenReturnTheWeights) {
  EXPECT_NEAR(time_of_job("compute = '3ms', parameter_servers = 4", 5), 3000 + 2 * 4 * 800, 30);
  const Model model(
      testing::scenario_of(job_on(hosts_apart(5), tiny + "parameter_servers = 4, checkpoint.to = 3, overlap = false")));
  EXPECT_EQ(simulate(model).traffic.front().activity.ranks.size(), 3);
}

TEST(Training, ACheckpointBlocksUnlessItOverlaps) {
  const std::string job = "compute = '9ms', iterations = 5, checkpoint = { to = 1, every = 2, size = '8MB', overlap = ";
  EXPECT_NEAR(time_of_job(job + "false }", 2), 5 * 9000 + 2 * 800, 5);
  EXPECT_NEAR(time_of_job(job + "true }", 2), 5 * 9000, 0.01);
}

TEST(Training, CheckpointsLeaveByTheFrontEnd) {
  const Value job =
      train("kind = 'rail', servers = 2, gpus_per_server = 2, front_end = { storage = 1, speed = '8.16G' }",
            tiny + "checkpoint = { to = 'storage0', size = '1MB' }");
  EXPECT_NEAR(job.at_path("breakdown_us.checkpoint").number(), 1000, 30);
}

TEST(Training, SitesSynchroniseSeldomAndWithinTheirCap) {
  const auto exposed = [](const std::string& keys) {
    const std::string sites =
        "kind = 'leaf-spine', leaves = 1, spines = 1, hosts_per_leaf = 2, sites = 2, site_cable = '1m'";
    return train(sites, small_job + "compute = '3ms', iterations = 4, " + keys);
  };
  EXPECT_EQ(exposed("sync_every = 1").at_path("network_bytes.site").number(), 4 * 2 * 8e6);
  EXPECT_EQ(exposed("sync_every = 4").at_path("network_bytes.site").number(), 2 * 8e6);
  EXPECT_NEAR(exposed("sync_every = 4, site_rate = '8G'")["exposed_site_us"].number(), 4000, 140);
}

TEST(Training, MemoryFollowsTheSharding) {
  const auto memory = [](const char* sharding) {
    return train(hosts_apart(4), fmt::format("layers = 100, hidden = 16, recompute = 'full', sharding = '{}'",
                                             sharding))["memory_bytes"]
               .number() /
           (100 * 12 * 16 * 16);
  };
  EXPECT_NEAR(memory("off"), 18, 0.02);
  EXPECT_NEAR(memory("zero1"), 6 + 12 / 4.0, 0.02);
  EXPECT_NEAR(memory("fsdp"), 18 / 4.0, 0.06);
  // Korthikanti and others: 34 s b h / t for each layer and micro-batch in flight.
  const auto activations = [](int batches) {
    return train(servers_of(1, 8), tiny + fmt::format("tp = 2, pp = 4, micro_batches = {}", batches))["memory_bytes"]
               .number() -
           18 * layer_parameters / 2;
  };
  EXPECT_EQ(activations(2), 2 * 34 * 128 * 64 / 2);
  EXPECT_EQ(activations(9), 4 * 34 * 128 * 64 / 2);
  const auto warns = [](const char* size) {
    return testing::has_finding(testing::summary_of(job_on(hosts_apart(2), tiny + "gpus = 1"), {size}), "gpu-memory");
  };
  EXPECT_TRUE(warns("server.gpu_memory=4MB"));
  EXPECT_FALSE(warns("server.gpu_memory=5MB"));
}

TEST(Training, JobsTakeFreeGpusPackedOrScattered) {
  const Model model(testing::scenario_of(
      fmt::format("topology = {{ {1} }}\ntraffic = [{{ {0} name = 'a', gpus = 4 }}, {{ {0} name = 'b', gpus = 2 }}, {{ "
                  "{0} name = 'c', gpus = 16, placement = 'scattered' }}]",
                  "kind = 'training', " + tiny, servers_of(32, 2))));
  EXPECT_THAT(model.workload[0]->hosts(), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(model.workload[1]->hosts(), ElementsAre(4, 5));
  const std::vector<HostId> scattered = model.workload[2]->hosts();
  ASSERT_EQ(scattered.size(), 16);  // whole servers, or there would be hosts that only relay
  EXPECT_GT(std::ranges::min(scattered), 5);
  EXPECT_FALSE(std::ranges::is_sorted(scattered));
}

TEST(Training, EveryMixOfParallelismEnds) {
  Random random(1);
  const auto one_of = [&](const std::vector<std::string>& choices) { return choices[random.below(choices.size())]; };
  for (int trial = 0; trial < 40; ++trial) {
    std::string keys = "layers = 5, hidden = 16, sequence = 8, vocabulary = 10, experts = 4, iterations = 2, ";
    keys += one_of({"pp = 2, schedule = 'dualpipe'", "pp = 2, interleave = 3, micro_batches = 3",
                    "pp = 4, tied_embeddings = true", "pp = 2, schedule = 'zero-bubble', interleave = 2",
                    "micro_batches = 3, ep_overlap = true, mtp_layers = 1"});
    keys += one_of({", tp = 2, ep = 2", ", tp = 2, expert_tp = 1, ep = 4", ", cp = 2, ep = 4, expert_skew = 2",
                    ", cp = 2, tp = 2"});
    keys += one_of({"", ", sharding = 'zero1'", ", sharding = 'zero2'", ", sharding = 'fsdp'", ", sharding = 'hsdp'"});
    keys += one_of({"", ", overlap = false", ", jitter = 0.5, dispatch = 'per-expert'", ", order = 'dp,pp,cp,tp'",
                    ", recompute = 'full'"});
    train(one_of(
              {hosts_apart(16), servers_of(4, 4), "kind = 'rail', servers = 4, gpus_per_server = 4, rail_only = true"}),
          keys);
  }
}

TEST(Training, ThreadsChangeNothing) {
  const std::string text = job_on(
      "kind = 'rail', servers = 4, gpus_per_server = 4, rail_only = true",
      tiny + "tp = 2, pp = 2, interleave = 2, ep = 4, experts = 4, expert_skew = 2, jitter = 0.2, sharding = 'full'");
  const Value summary = testing::summary_of(text);
  EXPECT_GT(testing::figure(summary, "traffic.job.exposed_ep_us"), 0);
  EXPECT_TRUE(summary == testing::summary_of(text, {}, 3));
  EXPECT_TRUE(summary == testing::summary_of(text, {}, 0));
}

TEST(Training, MistakesAreRefusedWithTheirPlaceAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"iterations = 1", "needs a model"},
      {"model = 'gpt3-175'", "gpt3-175b"},
      {"model = 'ResNet50', tp = 2", "activations"},
      {"model = 'resnet-50', vocabulary = 5", "without hidden"},
      {small_job + "dp = 3, tp = 2", "3 x 2 x 1 = 6, but the job has 8 GPUs"},
      {small_job + "cp = 3", "tp x cp x pp is 1 x 3 x 1, which does not divide"},
      {small_job + "gpus = 9", "8 are free"},
      {small_job + "ep = 2", "no experts"},
      {small_job + "experts = 4", "more parameters than the whole"},
      {tiny + "experts = 8, ep = 8, tp = 2", "does not divide the 8 GPUs of a stage"},
      {tiny + "kv_heads = 9", "more than the 8"},
      {small_job + "pp = 4, interleave = 3", "cannot fill"},
      {small_job + "pp = 2, stage_layers = [3, 4]", "add up to 8"},
      {small_job + "pp = 4, schedule = 'dualpipe', micro_batches = 6", "at least 8"},
      {small_job + "order = 'tp-xp'", "no axis"},
      {small_job + "pp = 2, order = 'tp-dp'", "leaves out pp"},
      {small_job + "sharding = 'hsdp', shard_gpus = 3", "divisor"},
      {small_job + "reshard = false", "FSDP"},
      {small_job + "sync_every = 2", "one site"},
      {small_job + "checkpoint.every = 2", "checkpoint.to"},
      {small_job + "sharding = 'full', algorithm = 'tree'", "reduce-scatter"},
      {small_job + "gpus = 2, stragglers = 5", "not one of the job's"},
      {small_job + "compute = '1000s', iterations = 2000", "million seconds"},
      {small_job + "precision = 'fp8'", "no FP8"},
  };
  for (const auto& mistake : cases) {
    const std::string message = testing::refusal(
        [&] { Model(testing::scenario_of(job_on(hosts_apart(8), mistake.first), {"server.model=a100"})); });
    EXPECT_THAT(message, HasSubstr("test.toml:4:"));
    EXPECT_THAT(message, HasSubstr(mistake.second));
  }
}

}  // namespace
}  // namespace nodrop
