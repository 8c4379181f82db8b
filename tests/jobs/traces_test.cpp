#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdio>
#include <map>

#include "core/random.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "support/simulate.hpp"
#include "workload/steps/job.hpp"
#include "workload/traces/pipeline_peers.hpp"

namespace nodrop::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Cases = std::map<std::string, std::string>;
using Assignments = std::vector<std::string>;

// At 100G, with 82 bytes around each 4096.
double wire_us(double bytes) { return bytes * (4096 + 82) / 4096 * 8 / 100'000; }

class Trace : public ::testing::Test {
 protected:
  std::string scenario(const std::string& name, int hosts) const {
    return fmt::format(
        "topology = {{ kind = 'star', hosts = {} }}\nnic.cc = 'none'\n"
        "traffic = {{ name = 't', kind = 'trace', file = '{}' }}",
        hosts, folder.path(name));
  }

  Value run(const std::string& name, int hosts, const Assignments& assignments = {}) const {
    return summary_of(scenario(name, hosts), assignments);
  }

  std::string refused(const std::string& name, int hosts, const Assignments& assignments = {}) const {
    return refusal([&] {
      const Scenario read = scenario_of(scenario(name, hosts), assignments);
      const Fabric fabric = build_fabric(read);
      read_workload(read, fabric);
    });
  }

  // No cut and no changed byte may do worse than be refused, and a cut must not go unnoticed.
  void damage(const std::string& name, const std::string& whole, int hosts, std::size_t harmless_cuts) const {
    const Scenario read = scenario_of(scenario(name, hosts));
    const Fabric fabric = build_fabric(read);
    const auto is_accepted = [&](const std::string& bytes) {
      std::remove(folder.path(name).c_str());  // some file systems wait for the disk when a file is overwritten
      folder.write(name, bytes);
      return refusal([&] { read_workload(read, fabric); }) == "accepted";
    };
    Random random(7);
    std::size_t accepted = 0;
    for (std::size_t length = 0; length < whole.size(); ++length) {
      accepted += is_accepted(whole.substr(0, length)) ? 1 : 0;
      std::string changed = whole;
      changed[length] = static_cast<char>(random.below(256));
      is_accepted(changed);
    }
    EXPECT_EQ(accepted, harmless_cuts);
  }

  ScratchFolder folder;
};

double figure(const Value& summary, const std::string& path) { return summary.at_path(path).number(); }

const std::string ping_pong = R"(// one round trip
num_ranks 2
rank 0 {
  a: send 4096000b to 1 tag 7
  recv 4096000b from -1 tag -1 cpu 0 nic 0
}
rank 1 { /* answers
  after some work */
  c: send 4096000b to 0
  a: recv 4096000b from 0 tag 7
  b: calc 500000
  b requires a
  c requires b
})";

TEST_F(Trace, GoalStepsWaitForWhatTheyRequire) {
  folder.write("ping.goal", ping_pong);
  const Value once = run("ping.goal", 2), thrice = run("ping.goal", 4, {"traffic.t.repeat=3", "traffic.t.ranks=3,1"});
  EXPECT_NEAR(figure(once, "end_us"), 2 * wire_us(4'096'000) + 500, 12);
  EXPECT_NEAR(figure(thrice, "traffic.t.iteration_us"), 2 * wire_us(4'096'000) + 500, 12);
  EXPECT_EQ(figure(thrice, "bytes.delivered"), 6 * 4'096'000);
}

TEST_F(Trace, GoalStreamsOverlapAndIrequiresWaitsOnlyForTheStart) {
  for (const auto& [second, end_us] : std::map<std::string, double>{{"b: calc 2000", 5},
                                                                    {"b: calc 2000 cpu 1", 3},
                                                                    {"b: calc 2000 cpu 1\nb requires a", 5},
                                                                    {"b: calc 4000 cpu 1\nb irequires a", 4}}) {
    folder.write("s.goal", "num_ranks 1\nrank 0 {\na: calc 3000\n" + second + "\n}");
    EXPECT_EQ(figure(run("s.goal", 2), "end_us"), end_us) << second;
  }
}

TEST_F(Trace, AGoalScheduleThatCannotEndSaysWhoWaits) {
  for (const auto& [steps, words] :
       Cases{{"a: recv 8b from 0 tag 5", "waits at a (line 4) for a message from rank 0 (host0) with tag 5"},
             {"a: calc 1\nb: calc 1\na requires b\nb requires a", "cycle of dependencies"}}) {
    folder.write("s.goal", "num_ranks 2\nrank 0 { send 8b to 1 tag 4 }\nrank 1 {\n" + steps + "\n}");
    const Value summary = run("s.goal", 2);
    EXPECT_EQ(summary["status"].string(), "stalled");
    EXPECT_THAT(summary["findings"].text(), AllOf(HasSubstr("host1"), HasSubstr(words)));
  }
}

TEST_F(Trace, GoalMistakesHaveTheirLine) {
  for (const auto& [rest, words] : Cases{{"rank 1 { send 8b to 2 }", "a rank from 0 to 1"},
                                         {"rank 1 { send 8b to -1 }", "a rank from 0 to 1"},
                                         {"rank 1 { sned 8b to 0 }", "not \"sned\""},
                                         {"rank 1 { calc 1.5 }", "nanoseconds"},
                                         {"rank 1 { a: calc 1 a: calc 1 }", "already has a label"},
                                         {"rank 1 { a: calc 1 a requires b }", "no label \"b\""},
                                         {"rank 1 { calc 1", "the file ends"},
                                         {"rank 0 { }", "listed twice"}}) {
    folder.write("s.goal", "num_ranks 2\nrank 0 { }\n" + rest);
    EXPECT_THAT(refused("s.goal", 2), AllOf(HasSubstr("s.goal:3:"), HasSubstr(words)));
  }
  folder.write("s.goal", "num_ranks 3\nrank 0 { }\nrank 2 { }");
  EXPECT_THAT(refused("s.goal", 3), HasSubstr("rank 1 of 3 is missing"));
  EXPECT_THAT(refused("s.goal", 2), HasSubstr("3 ranks, but the fabric has 2 hosts"));
  damage("s.goal", ping_pong, 2, 0);
}

TEST_F(Trace, GoalReportsOtherNicsAndMessagesThatNobodyReceives) {
  folder.write("s.goal", "num_ranks 2\nrank 0 {\nsend 8b to 1 nic 1\nsend 8b to 1 nic 2\n}\nrank 1 { recv 8b from 0 }");
  const Value summary = run("s.goal", 2);
  EXPECT_EQ(figure(summary, "traffic.t.not_modelled"), 2);
  EXPECT_THAT(summary["findings"].text(), AllOf(HasSubstr("2 operations moved"), HasSubstr("1 to rank 1")));
}

TEST_F(Trace, GoalTagsOfManyDigitsStayApart) {
  // The two tags agree in their low 32 bits. The late message must not be taken for the early one.
  folder.write("s.goal",
               "num_ranks 2\nrank 0 {\nsend 8b to 1 tag 4294967303 cpu 3nic 0\na: calc 50000\nb: send 8b to 1 tag 7\n"
               "b requires a\n}\nrank 1 {\na: recv 8b from 0 tag 7\nb: calc 50000\nb requires a\n"
               "recv 8b from 0 tag 4294967303 cpu 100000 nic 0\n}");
  EXPECT_NEAR(figure(run("s.goal", 2), "end_us"), 103, 3);
}

TEST_F(Trace, GoalNicsAreTheGpusOfAServer) {
  const std::string schedule =
      "num_ranks 2\nrank 0 {\na: send 4096000b to 1 tag 1 cpu 0 nic 0\nb: send 4096000b to 1 tag 2 cpu 1 nic 1\n{}}}\n"
      "rank 1 {\nrecv 4096000b from 0 tag 1 nic 1\nrecv 4096000b from 0 tag 2 nic 0\n}";
  for (const auto& [order, in_turn] : std::map<std::string, int>{{"", 1}, {"b requires a\n", 2}}) {
    std::string text = schedule;
    folder.write("s.goal", text.replace(text.find("{}}"), 3, order));
    const Value summary = run("s.goal", 4, {"topology.gpus_per_server=2"});
    EXPECT_NEAR(figure(summary, "end_us"), in_turn * wire_us(4'096'000), 20);
    EXPECT_EQ(figure(summary, "traffic.t.not_modelled"), 0);
  }
}

const std::string layers =
    "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 2 ep: 2 pp: 1 vpp: 2 ga: 1 all_gpus: 8 checkpoints: 0\n"
    "2\n"
    "attention -1 1000000 ALLREDUCE 80000 2000000 ALLGATHER 40000 3000000 ALLREDUCE 160000 100\n"
    "experts\t-1\t1000\tALLTOALL_EP\t8000\t1000\tNONE\t0\t1000\tREDUCESCATTER_DP_EP\t4000\t9";

TEST_F(Trace, AicbCollectivesRunInTheirGroups) {
  folder.write("w.txt", layers);
  const Value summary = run("w.txt", 8, {"traffic.t.algorithm=ring"});
  // An all-reduce of n moves 2 (n - 1) arrays, the others n - 1. There are four pairs, or two data groups of four.
  EXPECT_EQ(figure(summary, "bytes.delivered"), 4 * (2 * 80000 + 40000 + 8000 + 4000) + 2 * 6 * 160000);
  EXPECT_NEAR(figure(summary, "traffic.t.compute_us"), 6003.109, 1e-6);

  const Scenario read = scenario_of(scenario("w.txt", 8));
  const Fabric fabric = build_fabric(read);
  const Workload workload = read_workload(read, fabric);
  const auto& job = dynamic_cast<const Job&>(*workload.front());
  const auto group_at = [&](int block) { return job.group(job.block(5, block)->steps.at(1).group).hosts; };
  EXPECT_THAT(group_at(0), ElementsAre(4, 5));
  EXPECT_THAT(group_at(1), ElementsAre(5, 7));
  EXPECT_THAT(group_at(3), ElementsAre(1, 5));
  EXPECT_THAT(group_at(5), ElementsAre(1, 3, 5, 7));
}

TEST_F(Trace, AicbGradientsHideBehindTheLayersBelow) {
  const std::string idle = "idle -1 0 NONE 0 2000000 NONE 0 0 NONE 0 0\n",
                    busy = "busy -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 8192000 0\n";
  folder.write("hidden.txt", "DATA\n2\n" + idle + busy);
  folder.write("exposed.txt", "DATA\n2\n" + busy + idle);
  EXPECT_EQ(figure(run("hidden.txt", 2), "end_us"), 2000);
  EXPECT_NEAR(figure(run("exposed.txt", 2), "end_us"), 2000 + wire_us(8'192'000), 50);
}

TEST_F(Trace, AicbRecomputesFromTheCheckpoint) {
  std::string text = "HYBRID_TRANSFORMER_FWD_IN_BCKWD checkpoints: 1 1 checkpoint_initiates: 1 3\n4\n";
  for (const int time : {1000, 2000, 4000, 8000}) text += fmt::format("l -1 {} NONE 0 0 NONE 0 0 NONE 0 0\n", time);
  folder.write("w.txt", text);
  EXPECT_EQ(figure(run("w.txt", 2), "end_us"), 15 + 2 + 4);
}

TEST_F(Trace, AicbPipelinesHaveTheirBubbleAndTransfers) {
  // Eight micro-batches of two layers, 1 ms forward and 2 ms back each, through four stages of two ranks.
  std::string layers_text = "17\ngrad -1 0 NONE 0 0 NONE 0 0 NONE 0 0\n";
  for (int layer = 0; layer < 16; ++layer) layers_text += "mlp -1 1000000 NONE 0 2000000 NONE 0 0 NONE 0 0\n";
  for (const int chunks : {1, 2}) {
    folder.write("w.txt", fmt::format("HYBRID_TRANSFORMER pp: 4 vpp: {} ga: 8 pp_comm: 1000\n{}", chunks, layers_text));
    const Value summary = run("w.txt", 8);
    EXPECT_NEAR(figure(summary, "end_us"), (8 + 3.0 / chunks) * 6000, 200);  // Narayanan and others, 2021
    EXPECT_EQ(figure(summary, "bytes.delivered"), 2 * 8 * 2 * (4 * chunks - 1) * 1000);
  }
}

TEST_F(Trace, AicbStagesRunOnTheirOwnRanks) {
  const std::string header = "comm_type,comm_group,comm_group_size,msg_size,additional\n";
  const std::string first = "[ pp_stage0: [rank0, rank1] ]\n" + header +
                            "all_reduce,dp_group,2,1000,\nirecv,pp_group,1,4096000,recv_next\n"
                            "isend,pp_group,1,4096000,send_next\nall_reduce,embedding_group,2,300,\n";
  const std::string second = "[ pp_stage1: [rank2 ~ rank3] ],,,,\n" + header +
                             "irecv,pp_group,1,4096000,recv_prev\nall_reduce,dp_group,2,20,\n"
                             "isend,pp_group,1,4096000,send_prev\nall_reduce,embedding_group,2,300,\n";
  folder.write("w.csv", first + second);
  const Value summary = run("w.csv", 4, {"traffic.t.algorithm=ring"});
  EXPECT_EQ(figure(summary, "bytes.delivered"), 2 * 1000 + 2 * 20 + 4 * 4'096'000 + 2 * 2 * 300);
  EXPECT_NEAR(figure(summary, "end_us"), 2 * wire_us(4'096'000), 50);
  EXPECT_EQ(figure(summary, "traffic.t.not_modelled"), 0);
  folder.write("w.csv", first + second.substr(0, second.find("isend")));
  EXPECT_THAT(refused("w.csv", 4), HasSubstr("stage 1 sends 0 messages to stage 0, which receives 1"));
}

TEST_F(Trace, AnAicbGroupWithoutASizeIsAllRanks) {
  folder.write("w.csv",
               "comm_type,comm_group,msg_size,_elapsed_time\nCommType.all_reduce,CommGroup.dp_group,4000,None\n"
               "CommType.computation,CommGroup.all,((1 2) (2 3)),5000.0\n");
  const Value summary = run("w.csv", 4, {"traffic.t.algorithm=ring"});
  EXPECT_EQ(figure(summary, "bytes.delivered"), 6 * 4000);
  EXPECT_EQ(figure(summary, "traffic.t.compute_us"), 5);
}

const std::string aicb_log =
    "[rank0 ~ rank3]\n"
    "comm_type,comm_group,comm_group_size,msg_size,stage,count\n"
    "CommType.all_reduce,CommGroup.tp_group,2,8000,forward,3\n"
    "CommType.isend,CommGroup.pp_group,2,8000,forward,1\n"
    "CommType.all_gather,CommGroup.dp_group,2,4000,step,1\n"
    "CommType.epoch_end,None,None,0,,1\n";

TEST_F(Trace, AicbLogsRunInOrderAndCountWhatTheyLeaveOut) {
  folder.write("w.csv", aicb_log);
  const Value summary = run("w.csv", 6, {"traffic.t.algorithm=ring"});
  EXPECT_EQ(figure(summary, "bytes.delivered"), 2 * (3 * 2 * 8000 + 4000));
  EXPECT_EQ(figure(summary, "traffic.t.not_modelled"), 1);
  EXPECT_THAT(summary["findings"].text(), AllOf(HasSubstr("isend"), HasSubstr("w.csv:4")));
}

TEST_F(Trace, AnAicbLogIsNotTakenForAListOfFlows) {
  const std::string rows = "comm_type,comm_group,comm_group_size,msg_size,dst,src\nall_reduce,tp_group,2,8000,,\n";
  for (const char* title : {"", "[rank0 ~ rank1]\n"}) {
    for (const char line_end : {'\n', '\r'}) {
      std::string text = title + rows;
      std::ranges::replace(text, '\n', line_end);
      folder.write("w.csv", text);
      EXPECT_EQ(figure(run("w.csv", 2), "bytes.delivered"), 2 * 8000) << text;
    }
  }
}

TEST_F(Trace, AicbMistakesHaveTheirLine) {
  const std::string layer = "l -1 1 NONE 0 1 NONE 0 1 ALLREDUCE 8 1\n";
  for (const auto& [text, words] :
       Cases{{"MICRO\n2\n" + layer, "ends after 1 of its 2 layers"},
             {fmt::format("MICRO\n1\n{0}{0}", layer), "w:4:1: the file goes on"},
             {"MICRO\n1\nl -1 1 NONE 0 1 NONE 0 1 ALLREDUCE -8 1", "w:3:1: expected a size"},
             {"HYBRID_TRANSFORMER model_parallel_NPU_group: 3\n1\n" + layer,
              "w:1:1: the parallel degrees do not multiply"},
             {"HYBRID_TRANSFORMER model_parallel_NPU_group: 4 pp: 4 all_gpus: 8\n1\n" + layer, "do not multiply"},
             {"HYBRID_TRANSFORMER checkpoint_initiates: 1 0\n1\n" + layer, "no checkpoint"},
             {"num_ranks 2", "no AICB workload"},
             {aicb_log + "CommType.all_reduce,CommGroup.tp_group,2,16 or so,x,1", "w:7:1: msg_size"},
             {aicb_log + "CommType.all_reduce,CommGroup.tp_group,4,8,x,1", "w:7:1: the tp group has 4 ranks here"},
             {aicb_log + "CommType.all_reduce,CommGroup.tp_group,2,80", "w:7:1: the row has 4 of 6 cells"}}) {
    folder.write("w", text);
    EXPECT_THAT(refused("w", 8, {"traffic.t.format=aicb"}), HasSubstr(words));
  }
  damage("w.txt", layers, 8, 0);
  // A log has no end mark. It may be cut at a row's end (7 ways), or before the count of a row that does not run (2).
  damage("w.csv", aicb_log, 4, 9);
}

// Protobuf, written from the encoding's description.
std::string varint(std::uint64_t value) {
  return value < 128 ? std::string(1, static_cast<char>(value)) : static_cast<char>(value | 128) + varint(value >> 7);
}
std::string number(int field, std::int64_t value) { return varint(field << 3) + varint(value); }
std::string sized(const std::string& bytes) { return varint(bytes.size()) + bytes; }
std::string nested(int field, const std::string& bytes) { return varint(field << 3 | 2) + sized(bytes); }
std::string attribute(const char* name, std::int64_t value) { return nested(10, nested(1, name) + number(9, value)); }
std::string after(int id) { return nested(5, varint(id)); }
std::string node(int id, int type, const std::string& rest) { return sized(number(1, id) + number(3, type) + rest); }
std::string compute(int id, int microseconds, const std::string& rest = "") {
  return node(id, 4, number(7, microseconds) + rest);
}
std::string collective(int id, int type, std::int64_t size, const std::string& rest = "") {
  return node(id, 7, attribute("comm_type", type) + attribute("comm_size", size) + rest);
}
const std::string metadata = sized(nested(1, "0.0.4"));

TEST_F(Trace, ChakraSendsAndReceivesFollowTheirDependencies) {
  const std::string message = attribute("comm_size", 4'096'000) + attribute("comm_tag", -5);
  folder.write("p.0.et", metadata + node(1, 5, message + attribute("comm_dst", 1) + number(4, 2)) + compute(2, 100));
  folder.write("p.1.et", metadata + node(0, 6, message + attribute("comm_src", 0)) + compute(1, 200, after(0)));
  EXPECT_NEAR(figure(run("p.0.et", 3), "end_us"), 100 + wire_us(4'096'000) + 200, 5);
  folder.write("p.0.et", metadata + compute(2, 100));
  EXPECT_THAT(run("p.0.et", 2)["findings"].text(), HasSubstr("waits at node 0 for a message from rank 0"));
}

TEST_F(Trace, ChakraGroupsAreTheRanksThatNameThemAndSizesAreInputs) {
  for (int rank = 0; rank < 5; ++rank) {
    const std::string group = nested(10, nested(1, "pg_name") + nested(29, rank < 3 ? "1" : "2"));
    folder.write(fmt::format("gpt3_rank{}.et", rank),
                 metadata + collective(1, 2, 1000, group) + collective(2, 0, 20000, after(1)));
  }
  EXPECT_EQ(figure(run("gpt3_rank0.et", 5, {"traffic.t.algorithm=ring"}), "bytes.delivered"),
            (3 * 2 + 2 * 1) * 1000 + 2 * 4 * 20000);
}

TEST_F(Trace, ARecordedChakraRankCanStandForAll) {
  const std::string on_cpu = attribute("is_cpu_op", 1) + attribute("rf_id", 1);
  folder.write("r.0.et", metadata + compute(1, 300, on_cpu + number(4, 1)) + compute(2, 200) + compute(3, 200) +
                             node(4, 7, on_cpu) + collective(5, 0, 8000) + node(6, 2, "") + node(7, 7, ""));
  const Value summary = run("r.0.et", 4, {"traffic.t.replicate=true", "traffic.t.algorithm=ring"});
  EXPECT_EQ(figure(summary, "bytes.delivered"), 6 * 8000);
  EXPECT_GE(figure(summary, "end_us"), 400);  // the CPU works beside the GPU, which does one thing at a time
  EXPECT_LT(figure(summary, "end_us"), 500);
  EXPECT_EQ(figure(summary, "traffic.t.not_modelled"), 2);
  EXPECT_THAT(refused("r.0.et", 4), AllOf(HasSubstr("rank 1 is missing"), HasSubstr("replicate = true")));
}

TEST_F(Trace, ChakraCollectivesOfOneGroupRunInTurn) {
  // Side by side, the first would end only with the second, and the computation could not hide that.
  folder.write("c.0.et",
               metadata + collective(1, 0, 4'096'000) + collective(2, 0, 4'096'000) + compute(3, 1000, after(1)));
  const Value summary = run("c.0.et", 2, {"traffic.t.replicate=true", "traffic.t.algorithm=ring"});
  EXPECT_NEAR(figure(summary, "end_us"), wire_us(4'096'000) + 1000, 30);
}

TEST_F(Trace, ChakraInvolvedDimChoosesRowsOrColumns) {
  const auto along = [](const std::string& flags) {
    return nested(10, nested(1, "involved_dim") + nested(28, nested(1, flags)));
  };
  folder.write("c.0.et", metadata + collective(1, 0, 6000, along({1, 0})) + collective(2, 0, 60, along({0, 1})));
  const Assignments all = {"traffic.t.replicate=true", "traffic.t.algorithm=ring"};
  Assignments rows = all;
  rows.emplace_back("traffic.t.dims=[3, 2]");
  EXPECT_EQ(figure(run("c.0.et", 6, rows), "bytes.delivered"), 2 * 4 * 6000 + 3 * 2 * 60);
  EXPECT_THAT(run("c.0.et", 6, all)["findings"].text(), HasSubstr("set `dims`"));
  EXPECT_THAT(refused("c.0.et", 4, rows), HasSubstr("does not multiply to 4 ranks"));
}

TEST_F(Trace, ChakraFlopsTakeTheGpusTimeAndNodesAreCounted) {
  const std::string arithmetic = compute(1, 0, attribute("num_ops", 50'000'000'000) + attribute("tensor_size", 1000));
  folder.write("c.0.et",
               metadata + arithmetic + compute(2, 0, attribute("num_ops", 1) + attribute("tensor_size", 3'000'000)));
  folder.write("c.1.et", metadata + arithmetic);
  const Value summary =
      run("c.0.et", 2, {"server.gpu_tflops=100", "server.gpu_efficiency=0.5", "server.gpu_memory_speed=1GB/s"});
  EXPECT_NEAR(figure(summary, "end_us"), 1000 + 3000, 1e-3);
  EXPECT_THAT(summary["findings"].text(), HasSubstr("2 nodes for rank 0, 1 for rank 1"));
}

// As PyTorch records them: a call on the CPU, and the kernel that it launches. Nothing depends on a kernel.
std::string tensor(int storage, int first, int elements) {
  return fmt::format("[9, {}, {}, {}, 4, 'cuda:0']", storage, first, elements);
}
std::string arguments(const std::string& text) { return nested(8, nested(1, '[' + text + ']')); }
std::string call(int id, const std::string& name, const std::string& text = "") {
  return compute(id, 0,
                 nested(2, name) + arguments(text) + attribute("is_cpu_op", 1) + attribute("rf_id", id) +
                     (id > 10 ? after(id - 10) : ""));
}
std::string on_stream(int stream, int caller, const std::string& text) {
  return attribute("stream", stream) + after(caller) + number(4, caller) + arguments(text);
}

TEST_F(Trace, RecordedKernelsWaitForTheCollectivesThatFillTheirTensors) {
  const std::string bucket = tensor(1, 0, 1'024'000), other_bucket = tensor(1, 1'024'000, 8);
  const auto trace = [&](const std::string& used) {
    return metadata + call(10, "mm") + compute(11, 100, on_stream(7, 10, bucket)) + call(20, "c10d::allreduce_") +
           collective(21, 0, 4'096'000, on_stream(20, 20, bucket)) + call(30, "mm") +
           compute(31, 50, on_stream(7, 30, other_bucket)) + call(40, "add") +
           compute(41, 200, on_stream(7, 40, used)) + call(50, "add") + compute(51, 30, on_stream(7, 50, other_bucket));
  };
  const Assignments all = {"traffic.t.replicate=true", "traffic.t.algorithm=ring"};
  folder.write("r.0.et", trace(tensor(1, 500, 8)));
  EXPECT_NEAR(figure(run("r.0.et", 2, all), "end_us"), 100 + wire_us(4'096'000) + 200 + 30, 25);
  folder.write("r.0.et", trace(tensor(2, 500, 8)));
  const Value summary = run("r.0.et", 2, all);
  EXPECT_NEAR(figure(summary, "end_us"), 100 + wire_us(4'096'000), 25);
  EXPECT_THAT(summary["findings"].text(), HasSubstr("overlaps all that follows"));
}

TEST_F(Trace, RecordedSendsGoToThePeerThatTheirCallNames) {
  const std::string groups =
      node(1, 1, nested(2, "## process_group:init ##") + arguments(R"('[{"pg_name": "5", "ranks": [2, 0]}]')"));
  const std::string in_group = nested(10, nested(1, "pg_name") + nested(29, "5")), data = tensor(1, 0, 1'024'000);
  const std::string batch = nested(2, "ncclDevKernel_SendRecv") + in_group;
  folder.write("p.0.et", metadata + groups + call(10, "c10d::send", '[' + data + "], '<Object>', 0, 0") +
                             node(11, 5, in_group + on_stream(20, 10, data)));
  folder.write("p.1.et", metadata + groups);
  folder.write("p.2.et", metadata + groups + call(10, "c10d::recv_", '[' + data + "], '<Object>', 1, 0") +
                             collective(11, 6, 0, batch + on_stream(20, 10, "")) + call(20, "mm") +
                             compute(21, 100, on_stream(7, 20, data)));
  const Value summary = run("p.0.et", 3);
  EXPECT_EQ(figure(summary, "bytes.delivered"), 4'096'000);
  EXPECT_NEAR(figure(summary, "end_us"), wire_us(4'096'000) + 100, 10);
  EXPECT_EQ(figure(summary, "traffic.t.not_modelled"), 0);
}

TEST(PipelinePeers, FollowFromTheOrderOfSendsAndReceives) {
  const auto order = [](const std::string& letters) {
    std::vector<bool> sends;
    sends.reserve(letters.size());
    for (const char letter : letters) sends.push_back(letter == 's');
    return sends;
  };
  // 1F1B with four micro-batches on three stages of two ranks. The middle stage does F F B F B F B B.
  const std::vector<bool> first = order("sssrsrrr"), middle = order("rsrsrsrsrsrsrsrs"), last = order("rsrsrsrs");
  const PipelinePeers found = infer_pipeline_peers({first, first, middle, middle, last, last}).value();
  EXPECT_THAT(found.peers[3], ElementsAre(1, 5, 1, 5, 5, 1, 1, 5, 5, 1, 1, 5, 5, 1, 5, 1));
  EXPECT_THAT(found.peers[4], ::testing::Each(2));
  EXPECT_THAT(infer_pipeline_peers({order("s"), order("r"), order("s"), order("r")}).value().peers[2], ElementsAre(3));
  EXPECT_FALSE(infer_pipeline_peers({order("ss"), order("r")}));
}

TEST_F(Trace, ChakrasJsonIsRefusedByName) {
  for (const char* text : {"{\n  \"workload_graph\": []}", R"({"schema": "1.0.2-chakra.0.0.4", "nodes": []})"}) {
    folder.write("c.0.json", text);
    EXPECT_THAT(refused("c.0.json", 2), HasSubstr("replayed from its protobuf files"));
  }
}

TEST_F(Trace, ChakraRefusesFilesThatAreMissingOrDoNotFit) {
  const std::string whole = metadata + collective(1, 0, 8000, after(2)) + compute(2, 1);
  for (const char* name : {"c.0.et", "c.2.et"}) folder.write(name, whole);
  EXPECT_THAT(refused("c.0.et", 3), HasSubstr("rank 1 is missing"));
  for (const auto& [bytes, words] :
       Cases{{whole, "accepted"},
             {whole.substr(0, whole.size() - 1), "c.1.et: the trace is cut short"},
             {"{\"nodes\": []}", "no Chakra execution trace"},
             {metadata + collective(1, 2, 8000), "node 1 is allgather, where rank 0"},
             {metadata + collective(1, 0, -1), "comm_size -1"},
             {metadata + compute(1, 1) + compute(1, 1), "listed twice"},
             {metadata + node(1, 6, attribute("comm_src", 3)), "rank 3, which is missing"}}) {
    folder.write("c.1.et", bytes);
    EXPECT_THAT(refused("c.0.et", 3), HasSubstr(words));
  }
  folder.write("c.1.et", whole);
  EXPECT_THAT(refused("c.0.et", 4), HasSubstr("rank 3 is missing"));
  EXPECT_EQ(refused("c.0.et", 4, {"traffic.t.ranks=1-3"}), "accepted");
  damage("c.0.et", whole, 3, 0);
}

}  // namespace
}  // namespace nodrop::testing
