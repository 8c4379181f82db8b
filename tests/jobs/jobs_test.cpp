// Steps and collectives on the ideal network, where their times have exact closed forms.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "model/model.hpp"
#include "run/ideal.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "workload/steps/job.hpp"

namespace nodrop {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A megabyte takes 100 us on a link, and 10 us between the GPUs of a server, after 1 us.
std::string fabric_text(int hosts, int gpus = 1) {
  return fmt::format(
      "server = {{ scale_up_speed = '800G', scale_up_latency = '1us' }}\n"
      "topology = {{ kind = 'star', hosts = {}, gpus_per_server = {}, speed = '80G' }}\n",
      hosts, gpus);
}

double time_of(const Model& model) {
  const TrafficResult result = run_alone(model, 0, NetworkView::ideal);
  return result.finished ? microseconds(result.time) : -1;
}

// In microseconds, or -1 if the ranks never end.
double time_of(const std::vector<Block>& blocks, int gpus = 1, const std::vector<std::vector<Rank>>& groups = {}) {
  Model model(testing::scenario_of(fabric_text(std::ssize(blocks), gpus)));
  std::vector<HostId> hosts;
  for (const HostId host : IdRange{0, model.fabric.host_count}) hosts.push_back(host);
  auto job = std::make_unique<ListedJob>(
      TrafficContext{model.scenario, model.fabric, model.scenario.document, 1, {}, model.workload}, hosts);
  for (const Block& block : blocks) job->blocks.push_back(std::make_shared<Block>(block));
  for (const auto& members : groups) job->add_group(members, {CollectiveAlgorithm::direct});
  model.workload.push_back(std::move(job));
  return time_of(model);
}

Block in_turn(const std::vector<Step>& steps) {
  Block block;
  std::uint32_t last = no_id;
  for (const Step& step : steps) last = block.add_after(last, step);
  return block;
}

TEST(Steps, AStreamRunsOneStepAtATime) {
  EXPECT_EQ(time_of({{{Step::compute(3_us), Step::compute(4_us)}}, {}}), 7);
  EXPECT_EQ(time_of({{{Step::compute(3_us), Step::compute(4_us, 1)}}, {}}), 4);
}

TEST(Steps, ADependencyMayBeOnAStartAndOnALaterStep) {
  Block block{{Step::compute(10_us, 1), Step::compute(2_us), Step::compute(5_us)}};
  block.after_start(0, 2);
  EXPECT_EQ(time_of({block, {}}), 12);
  block.dependencies[0].on_start = false;
  EXPECT_EQ(time_of({block, {}}), 17);
}

TEST(Steps, AReceiveTakesTheEarliestMessageThatFits) {
  const Block sender = in_turn({Step::send(1, 1_MB, 7), Step::send(1, 1_MB, 8)});
  const auto receiver = [](Time late, Step first, Step second) {
    return in_turn({Step::compute(late), first, Step::compute(1_ms), second});
  };
  EXPECT_EQ(time_of({sender, receiver(0_us, Step::receive(0, 8), Step::receive(0, 7))}), 1200);
  EXPECT_EQ(time_of({sender, receiver(0_us, Step::receive(any_rank, any_tag), Step::receive(0, 8))}), 1100);
  EXPECT_EQ(time_of({sender, receiver(1_ms, Step::receive(0, any_tag), Step::receive(any_rank, 8))}), 2000);
  EXPECT_EQ(time_of({sender, receiver(1_ms, Step::receive(0, any_tag), Step::receive(0, 7))}), -1);
}

TEST(Steps, AMessageTakesTheEarliestReceiveThatFits) {
  Block receiver{{Step::receive(any_rank, any_tag), Step::receive(0, 7)}};
  receiver.add_after(0, Step::compute(1_ms));
  EXPECT_EQ(time_of({in_turn({Step::send(1, 1_MB, 7), Step::send(1, 1_MB, 7)}), receiver}), 1100);
}

TEST(Steps, ALongRunOfInstantStepsNeedsNoStack) {
  EXPECT_EQ(
      time_of({in_turn(std::vector<Step>(200'000, Step::join())), in_turn({Step::send(1, 1_MB), Step::receive(1)})}),
      0);
}

TEST(Steps, TheScaleUpInterconnectSerialisesAtBothEnds) {
  const Block receives{{Step::receive(any_rank)}};
  const Block sends{{Step::send(0, 1_MB)}};
  EXPECT_EQ(time_of({{{Step::send(1, 1_MB), Step::send(2, 1_MB)}}, receives, receives}, 3), 21);
  EXPECT_EQ(time_of({{{Step::receive(1), Step::receive(2)}}, sends, sends}, 3), 21);
}

TEST(Steps, CollectivesOfOverlappingGroupsMeetInTheOrderInWhichTheyAreListed) {
  const Step large = Step::collective(0, CollectiveOp::broadcast, 2_MB);
  const Step small = Step::collective(0, CollectiveOp::broadcast, 1_MB);
  const Step onward = Step::collective(1, CollectiveOp::broadcast, 1_MB);
  Block first{{large, small}};
  first.after_end(0, 1);
  Block middle{{large, small}};
  middle.add_after(0, onward);
  EXPECT_EQ(time_of({first, middle, {{onward}}}, 1, {{0, 1}, {1, 2}}), 400);
}

double time_of_entry(const std::string& entry, int hosts, const std::vector<std::string>& settings = {}, int gpus = 1) {
  const Model model(testing::scenario_of(fabric_text(hosts, gpus) + "traffic = [{ " + entry + " }]", settings));
  return time_of(model);
}

TEST(CollectiveTimes, LatencyIsPaidOnceForEachHopOfTheLongestPath) {
  const auto hops = [](const char* op, const char* algorithm, int ranks) {
    return time_of_entry(fmt::format("kind = 'collective', op = '{}', algorithm = '{}', size = 0", op, algorithm),
                         ranks, {"server.step_latency=1us", "server.launch_latency=100us"}) -
           100;
  };
  EXPECT_EQ(hops("allreduce", "ring", 16), 2 * 15);
  EXPECT_EQ(hops("allgather", "ring", 16), 15);
  EXPECT_EQ(hops("broadcast", "ring", 16), 15);
  EXPECT_EQ(hops("allreduce", "tree", 16), 2 * 4);
  EXPECT_EQ(hops("allreduce", "halving-doubling", 16), 2 * 4);
  EXPECT_EQ(hops("allreduce", "direct", 16), 2);
  EXPECT_EQ(hops("alltoall", "direct", 16), 1);
  EXPECT_EQ(hops("barrier", "auto", 17), 5);
}

TEST(CollectiveTimes, ARailOnlyFabricIsCrossedInsideTheServer) {
  const Model model(testing::scenario_of(
      "server = { scale_up_speed = '800G', scale_up_latency = '1us' }\n"
      "topology = { kind = 'rail', servers = 2, gpus_per_server = 2, rail_only = true, speed = '80G' }\n"
      "traffic = [{ kind = 'collective', op = 'broadcast', algorithm = 'direct', size = '1MB', ranks = [0, 3] }]"));
  EXPECT_EQ(time_of(model),
            11 + 100 + 1);  // the last is the relay's word that it is done
}

TEST(Jobs, MistakesAreRefusedWithTheirPlaceAndCause) {
  const std::string collective = "kind = 'collective', ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {collective + "op = 'gather'", "needs a size"},
      {collective + "op = 'barrier', size = 1", "carries no data"},
      {collective + "op = 'gather', size = 1, root = 8", "no rank 8"},
      {collective + "size = 1, root = 1", "has no root"},
      {collective + "op = 'alltoall', size = 1, algorithm = 'tree'", "auto, direct, pxn"},
      {collective + "size = 1, ranks = [0, 1, 0]", "host0 has two ranks"},
      {collective + "op = 'alltoall', size = 1, chunk = '1MB'", "whole blocks"},
      {collective + "size = 1, algorithm = 'direct', channels = 2", "no channels"},
      {collective + "size = 1, verb = 'read'", "READ"},
      {collective + "size = 1, coflow = 0", "at least two priorities"},
  };
  for (const auto& mistake : cases) {
    const std::string message = testing::refusal([&] { time_of_entry(mistake.first, 8); });
    EXPECT_THAT(message, HasSubstr("test.toml:3:"));
    EXPECT_THAT(message, HasSubstr(mistake.second));
  }
}

TEST(Coflows, GoByIterationAndThenBySmallestBottleneck) {
  const Model model(testing::scenario_of(
      fabric_text(4) +
      "switch = { pfc.priorities = [2, 3, 4, 5], scheduler.strict = [2, 4, 5, 6] }\n"
      "traffic = [{ name = 'late', kind = 'collective', size = 1, coflow = 9 },"
      "{ name = 'narrow', kind = 'collective', op = 'gather', size = '8MB', coflow = 0, repeat = 2 },"
      "{ name = 'wide', kind = 'collective', op = 'alltoall', size = '7MB', coflow = 0 }]"));
  const auto priority = [&](int entry, int iteration) {
    return dynamic_cast<const Job&>(*model.workload[entry]).priority_in(iteration);
  };
  EXPECT_THAT((std::vector{priority(2, 0), priority(1, 0), priority(1, 1), priority(0, 0)}), ElementsAre(5, 4, 2, 3));
}

}  // namespace
}  // namespace nodrop
