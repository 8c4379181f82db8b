// Small services, packet by packet, against closed forms and published runs.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "model/model.hpp"
#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "support/scenarios.hpp"
#include "support/simulate.hpp"
#include "workload/serving/serving_job.hpp"

namespace nodrop {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string service_text(const std::string& keys, int gpus_per_server = 4) {
  return fmt::format(
      "nic.cc = 'none'\ntopology = {{ kind = 'star', hosts = 16, gpus_per_server = {}, speed = '81.6G' }}\n"
      "traffic = [{{ name = 'chat', kind = 'serving', {} }}]\n",
      gpus_per_server, keys);
}

Value serve(const std::string& keys, const std::vector<std::string>& settings = {}, int gpus_per_server = 4) {
  const Value summary = testing::summary_of(service_text(keys, gpus_per_server), settings);
  EXPECT_EQ(summary["status"].string(), "completed") << keys;
  double bytes = 0;
  for (const auto& [use, part] : summary.at_path("traffic.chat.network_bytes").members()) bytes += part.number();
  EXPECT_EQ(bytes, summary.at_path("bytes.delivered").number()) << keys;
  return summary["traffic"]["chat"];
}

double at(const Value& figures, const char* path) { return testing::figure(figures, path); }

// A token's cache is 2 x 4 heads x 16 values x 2 bytes in each layer.
const std::string little = "layers = 4, hidden = 128, heads = 8, kv_heads = 4, ";
constexpr double token_cache = 4 * 256;

TEST(Serving, EachDecodeGpuGetsItsShardOfTheCacheOnce) {
  const auto caches = [](const std::string& keys) {
    const Value chat = serve(little +
                                 "prefill = '0-7', decode = '8-15', requests = 3, prompt_tokens = 100, output_tokens = "
                                 "2, batch_tokens = 64, " +
                                 keys,
                             {}, 8);
    return at(chat, "network_bytes.cache") / (3 * 100 * token_cache);
  };
  for (const int prefill : {1, 2, 4, 8}) {
    for (const int decode : {1, 2, 4, 8})  // eight GPUs hold four heads twice
      EXPECT_EQ(caches(fmt::format("prefill_tp = {}, decode_tp = {}", prefill, decode)), decode == 8 ? 2 : 1)
          << prefill << " to " << decode;
  }
  EXPECT_EQ(caches("tp = 2, cache_transfer = 'by-layer', cache_bytes = 1"), 0.5);
  EXPECT_EQ(caches("tp = 4, latent.kv_rank = 64"), 4 * 0.5);
  EXPECT_EQ(caches("tp = 2, attention_window = 20"), 0.2);
  EXPECT_EQ(caches("tp = 2, attention_window = 60, full_attention_share = 0.25"), 0.7);
  EXPECT_EQ(at(serve(little + "requests = 3"), "network_bytes.cache"), 0);
}

TEST(Serving, ACacheThatLeavesByLayerHidesBehindPrefill) {
  const auto first_token = [](const std::string& keys) {
    return at(serve(little + "prefill = 0, requests = 1, prompt_tokens = 4000, efficiency = 0.002, " + keys),
              "ttft_us.max");
  };
  const double together = first_token("decode = 0");
  EXPECT_NEAR(first_token("decode = 8, cache_transfer = 'whole'"), together + 4000 * token_cache / 1e4, 10);
  EXPECT_NEAR(first_token("decode = 8, cache_transfer = 'by-layer'"), together, 2);
}

// Llama 3.3 70B on two H100, as NVIDIA's NIM benchmarks give it.
TEST(Serving, MatchesAPublishedRun) {
  const std::string job =
      "model = 'llama3-70b', precision = 'fp8', prefill = '0-1', prompt_tokens = 5000, output_tokens = 500, ";
  const Value alone = serve(job + "requests = 1", {"server.model=h100"});
  EXPECT_NEAR(at(alone, "ttft_us.p50"), 407'000, 61'000);
  EXPECT_NEAR(at(alone, "tpot_us.p50"), 18'600, 1'900);
  EXPECT_NEAR(at(alone, "request_us.mean"), at(alone, "ttft_us.mean") + 499 * at(alone, "tpot_us.mean"), 0.01);
}

TEST(Serving, RequestsShareStepsAsFarAsBatchAndMemoryAllow) {
  const auto time = [](int users, const std::string& keys, const std::vector<std::string>& settings = {}) {
    return at(
        serve(little +
                  fmt::format("prefill = 0, prompt_tokens = 1, output_tokens = 99, requests = 8, concurrency = {}",
                              users) +
                  keys,
              settings),
        "time_us");
  };
  const double in_turn = time(1, "");
  EXPECT_NEAR(time(8, ""), in_turn / 8, in_turn / 100);
  EXPECT_NEAR(time(8, ", max_batch = 2"), in_turn / 2, in_turn / 100);
  // The weights take 1.44 MB, and each request 0.1 MB of the 1.89 MB that can be used.
  EXPECT_NEAR(time(8, "", {"server.gpu_memory=2.1MB"}), in_turn / 4, in_turn / 100);
  EXPECT_NEAR(time(8, ", max_batch = 1, tp = 1", {"traffic.chat.prefill=0-3"}), in_turn / 4, in_turn / 100);
  EXPECT_TRUE(testing::has_finding(
      testing::summary_of(service_text(little + "requests = 1, tp = 1"), {"server.gpu_memory=1MB"}), "gpu-memory"));
}

// One request at a time with a fixed service time is M/D/1, whose mean wait at half load is half that time.
TEST(Serving, RandomArrivalsQueueAsTheoryHasIt) {
  const std::string job = little + "prefill = 0, max_batch = 1, prompt_tokens = 1, output_tokens = 1, ";
  const double service = at(serve(job + "requests = 100, concurrency = 1"), "time_us") / 100;
  const Value loaded = serve(job + fmt::format("requests = 5000, requests_per_s = {}", 0.5e6 / service));
  EXPECT_NEAR(at(loaded, "request_us.mean"), 1.5 * service, 0.06 * service);
}

TEST(Serving, APromptHoldsUpAnswersOnlyWhereTheyShareGpus) {
  const std::string job = little +
                          "tp = 1, prefill = 0, requests = 6, requests_per_s = 200, prompt_tokens = 2000, "
                          "output_tokens = 200, efficiency = 0.002, ";
  const Value together = serve(job + "decode = 0"), apart = serve(job + "decode = 1");
  EXPECT_GT(at(together, "token_gap_us.max"), 5 * at(together, "token_gap_us.p50"));
  EXPECT_LT(at(apart, "token_gap_us.max"), 2.1 * at(apart, "token_gap_us.p50"));
  EXPECT_LT(at(serve(job + "decode = 0, batch_tokens = 256"), "token_gap_us.max"),
            at(together, "token_gap_us.max") / 3);
}

TEST(Serving, DecodeSendsACopyForEachExpertAndPrefillOneForEachServer) {
  const std::string job = little +
                          "experts = 8, experts_per_token = 4, dense_layers = 1, prefill = '0-7', decode = '8-15', "
                          "requests = 2, concurrency = 1, prompt_tokens = 16, output_tokens = 11, ";
  const double copy = 3 * 2 * 128 * 2;  // there and back, in all layers
  EXPECT_EQ(at(serve(job + "decode_ep = 8"), "network_bytes.ep"), 2 * 10 * 4 * copy / 2);
  EXPECT_NEAR(at(serve(job + "prefill_ep = 8, ep_overlap = true"), "network_bytes.ep"), 2 * 16 * (1 - 1 / 70.0) * copy,
              100);
  EXPECT_GT(at(serve(job + "tp = 8"), "network_bytes.tp"), 0);
}

TEST(Serving, RunsBesideTrainingAndThreadsChangeNothing) {
  const std::string text = service_text(little +
                                        "experts = 8, ep = 8, tp = 2, ep_overlap = true, expert_skew = 2, prefill = "
                                        "'0-7', decode = '8-15', requests = 6, "
                                        "requests_per_s = 3000, prompt_tokens = [1, 300], output_tokens = { mean = 3 } "
                                        "}, { kind = 'training', layers = 2, hidden = 64");
  const Value summary = testing::summary_of(text);
  EXPECT_EQ(testing::figure(summary, "traffic.chat.requests"), 6);
  EXPECT_EQ(summary["status"].string(), "completed");
  EXPECT_TRUE(summary == testing::summary_of(text, {}, 3));
  EXPECT_TRUE(summary == testing::summary_of(text, {}, 0));
}

std::vector<InferenceRequest> requests_of(const std::string& keys) {
  const Model model(testing::scenario_of(service_text(little + keys)));
  return dynamic_cast<const ServingJob&>(*model.workload.front()).requests;
}

// Each as its arrival in milliseconds, its prompt and its output.
std::vector<std::array<double, 3>> replay(const std::string& file, const std::string& keys = "") {
  const testing::ScratchFolder folder;
  std::vector<std::array<double, 3>> rows;
  for (const InferenceRequest& request : requests_of("file = '" + folder.write("trace", file) + "'" + keys))
    rows.push_back({request.arrival / 1_ms, 1.0 * request.prompt, 1.0 * request.output});
  return rows;
}

TEST(Serving, TracesAreReadInEveryForm) {
  using Row = std::array<double, 3>;
  for (const char* file : {
           "time,prompt_tokens,output_tokens\n11.5,1200,1\n10,30,4\n",
           "Requests\n\nArrival (ms);Output tokens;Input tokens\n0;4;30\n1500;1;1200\n",
           "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-12-31 "
           "23:59:59.2500000,30,4\n2024-01-01T01:00:00.75+01:00,1200,0\n",
           "Timestamp,Model,Request tokens,Response tokens,Total "
           "tokens\n1700000000,a,30,4,34\n1700000001.5,a,1200,1,1201\n",
           R"({"timestamp": 0, "input_length": 30, "output_length": 4, "hash_ids": [1]})"
           "\n"
           R"({"timestamp": 1500, "input_length": 1200, "output_length": 1})",
       }) {
    EXPECT_THAT(replay(file), ElementsAre(Row{0, 30, 4}, Row{1500, 1200, 1})) << file;
  }
  EXPECT_THAT(replay("time,prompt,output\n0,1,1\n4,2,2\n9,3,3\n", ", requests = 2, requests_per_s = 10"),
              ElementsAre(Row{0, 1, 1}, Row{100, 2, 2}));
  EXPECT_THAT(testing::refusal([] { replay("time,prompt,output\n0,1,1\n1,many,1\n"); }), HasSubstr("trace:3"));
  EXPECT_THAT(testing::refusal([] { replay("time,prompt\n0,1\n"); }), HasSubstr("output_tokens"));
  EXPECT_THAT(testing::refusal([] { replay("{\"timestamp\": 0, \"input_length\": 1, \"output_length\": 1}\n{\n"); }),
              HasSubstr("trace:2"));
}

std::string trace_at(const std::string& first, const std::string& second) {
  return "time;prompt_tokens;output_tokens\n" + first + ";30;4\n" + second + ";1200;1\n";
}

TEST(Serving, DatesAreReadAsSpreadsheetsWriteThem) {
  using Row = std::array<double, 3>;
  for (const auto& [first, second] : {std::pair("30/11/2023 23:59:59", "01/12/2023 00:00:00.5"),
                                      {"11/30/2023 11:59:59 PM", "12/1/2023 12:00:00.5 AM"},
                                      {"01/02/2024 10:00:00", "01/02/2024 10:00:01.5"},
                                      {"01.02.2024 23:59:59", "02.02.2024 00:00:00,5"},
                                      {"2024/02/29 23:59:59", "2024/03/01 00:00:00.5"},
                                      {"31-Dec-2023 23:59:59", "Jan 1, 2024 00:00:00.5"},
                                      {"2024-02-01T10:00:00+01", "2024-02-01 03:30:01.5 -05:30"}}) {
    EXPECT_THAT(replay(trace_at(first, second)), ElementsAre(Row{0, 30, 4}, Row{1500, 1200, 1})) << first;
  }
}

TEST(Serving, JsonIsReadWithRemarksOrAsOneList) {
  using Row = std::array<double, 3>;
  const std::string first = R"({"timestamp": 1700000000000, "input_length": "30", "output_length": 4.0})";
  const std::string second = R"({"timestamp": 1700000001500, "prompt_tokens": 1200, "output_tokens": 1})";
  for (const char* form : {"# Monday\n{}\n\n{}\n", "```json\n{}\n{}\n```\n", "[\n{},\n{}]"}) {
    EXPECT_THAT(replay(fmt::format(fmt::runtime(form), first, second)), ElementsAre(Row{0, 30, 4}, Row{1500, 1200, 1}));
  }
}

TEST(Serving, TimesThatCouldMeanTwoThingsAreRefused) {
  for (const auto& [file, words] :
       {std::pair<std::string, const char*>(trace_at("01/02/2024 23:59:59", "02/02/2024 00:00:00"), "or the month"),
        {trace_at("1700000000000", "1700000001500"), "looks like milliseconds"},
        {trace_at("45246,7609490741", "45246,7609606481"), "days since 1900"},
        {trace_at("2024-02-01 10:00", "2024-02-01 10:01"), "is not a time"},
        {R"({"timestamp": 1700000000.5, "input_length": 1, "output_length": 1})", "looks like seconds"}}) {
    EXPECT_THAT(testing::refusal([text = file] { replay(text); }), HasSubstr(words));
  }
}

TEST(Serving, LengthsFollowTheirDistributions) {
  const std::vector<InferenceRequest> requests =
      requests_of("requests = 10000, requests_per_s = 50, prompt_tokens = [100, 300], output_tokens = { mean = 40 }");
  double prompts = 0, outputs = 0;
  for (const InferenceRequest& request : requests) {
    prompts += request.prompt;
    outputs += request.output;
  }
  EXPECT_NEAR(prompts / 10'000, 200, 2);
  EXPECT_NEAR(outputs / 10'000, 40, 1.2);
  EXPECT_NEAR(requests.back().arrival / 1_s, 200, 6);
}

TEST(Serving, MistakesAreRefusedWithTheirPlaceAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"requests = 1", "needs a model"},
      {"model = 'alexnet'", "transformer"},
      {little + "tp = 3", "does not divide the 16 GPUs"},
      {little + "prefill = '0-7', decode = '4-11'", "host4 is in prefill too"},
      {little + "decode_tp = 2", "separate hosts"},
      {little + "ep = 2", "no experts"},
      {little + "experts = 8, ep = 2, tp = 4", "no multiple"},
      {little + "prompt_tokens = [9, 3]", "a range such as"},
      {little + "output_tokens = 0", "no length"},
      {little + "concurrency = 2, requests_per_s = 1", "not both"},
      {little + "requests = 100, requests_per_s = 1e-6", "outlast"},
  };
  for (const auto& mistake : cases) {
    const std::string message = testing::refusal([&] { Model(testing::scenario_of(service_text(mistake.first))); });
    EXPECT_THAT(message, HasSubstr("test.toml:3:"));
    EXPECT_THAT(message, HasSubstr(mistake.second));
  }
}

}  // namespace
}  // namespace nodrop
