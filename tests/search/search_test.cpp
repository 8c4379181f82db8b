#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "search/optimiser.hpp"
#include "search/rewrite.hpp"
#include "search/sweep.hpp"
#include "support/files.hpp"

namespace nodrop {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> values(const std::string& text) { return read_axis("key=" + text, {"--vary"}).values; }

TEST(Axis, ExpandsListsAndRanges) {
  EXPECT_THAT(values("a, 1..3,../b.csv"), ElementsAre("a", "1", "2", "3", "../b.csv"));
  EXPECT_THAT(values("0.1..0.3:0.1"), ElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(values("500KB..2MB:x2"), ElementsAre("500KB", "1MB", "2MB"));
  EXPECT_THAT(values("1us..2us:500ns"), ElementsAre("1us", "1.5us", "2us"));
  EXPECT_THAT(values("10m..30m:10m"), ElementsAre("10m", "20m", "30m"));
  EXPECT_THAT(values(R"([3,4],{a=1,b=2},"x,y")"), ElementsAre("[3,4]", "{a=1,b=2}", R"("x,y")"));
  for (const char* bad : {"", "a,,b", "3..1", "1..2:0", "0..8:x2", "1KB..2KB", "1us..2KB:1", "1..999999999999", "1.."})
    EXPECT_THAT(testing::refusal([&] { values(bad); }), HasSubstr("--vary")) << bad;
}

TEST(Statistics, MatchesTheTablesOfStudentsT) {
  EXPECT_NEAR(critical_t(0.05, 1), 12.706, 0.001);
  EXPECT_NEAR(critical_t(0.05, 2), 4.303, 0.001);
  EXPECT_NEAR(critical_t(0.01, 9), 3.250, 0.001);
  EXPECT_NEAR(critical_t(0.001, 30), 3.646, 0.001);
  EXPECT_NEAR(critical_t(0.05, 9999), 1.960, 0.001);
  EXPECT_NEAR(Intervals(3).of({1, 2, 3}).margin, 4.303 / 1.732, 0.001);
}

TEST(Statistics, OneDisasterDoesNotHideAGainOnEverySeed) {
  EXPECT_TRUE(Intervals(5).of_difference({20, 22, 19, 21, 900}, {10, 10, 10, 10, 10}).excludes_zero());
  EXPECT_FALSE(Intervals(5).of_difference({10, 9, 11, 10, 900}, {10, 10, 10, 10, 10}).excludes_zero());
}

// Rows of times that are spread evenly over 100 to 110 us, but for the last, which has `lead` taken off.
Sweep noisy_sweep(Random& random, int seeds, double lead) {
  Sweep sweep{.seeds = seeds, .rows = std::vector<SweepRow>(12)};
  for (SweepRow& row : sweep.rows) {
    for (int seed = 0; seed < seeds; ++seed) {
      const double time = 100 + 10 * random.uniform() - (&row == &sweep.rows.back() ? lead : 0);
      row.runs.push_back({Value::table({{"status", "completed"}, {"end_us", time}})});
    }
  }
  compare_rows(sweep);
  return sweep;
}

TEST(Comparison, DoesNotCallNoiseAWin) {
  Random random(1);
  int false_verdicts = 0;
  for (int i = 0; i < 60; ++i) {
    const Sweep sweep = noisy_sweep(random, 6, 0);
    EXPECT_THAT(sweep.conclusion, HasSubstr("No clear winner"));
    for (const SweepRow& row : sweep.rows)
      false_verdicts += static_cast<int>(row.verdict == SweepVerdict::better || row.verdict == SweepVerdict::worse);
  }
  EXPECT_LE(false_verdicts, 10);  // 3 are to be expected; plain 95% intervals would give 33
  const Sweep real = noisy_sweep(random, 6, 30);
  EXPECT_EQ(real.rows.back().verdict, SweepVerdict::better);
  EXPECT_THAT(real.conclusion, HasSubstr("by more than noise"));
  EXPECT_EQ(noisy_sweep(random, 1, 30).rows.back().verdict, SweepVerdict::untested);
}

TEST(Workers, ADeathOrAnExcessEndsOnlyItsOwnJob) {
  const auto work = [](std::size_t job) {
    if (job == 1) std::raise(SIGKILL);
    if (job == 2) {
      const std::string hoard(100'000'000, 'x');  // NOLINT(bugprone-string-constructor)
      sleep(60);
      return hoard.substr(job, 1);
    }
    return std::string(200'000, static_cast<char>('a' + job));  // more than a pipe holds
  };
  std::vector<WorkerReply> replies(4);
  EXPECT_TRUE(
      run_in_workers(4, {3, 50_MB}, work, [&](std::size_t job, const WorkerReply& reply) { replies[job] = reply; }));
  EXPECT_EQ(replies[0].text, std::string(200'000, 'a'));
  EXPECT_THAT(replies[1].failure, HasSubstr(strsignal(SIGKILL)));
  EXPECT_THAT(replies[2].failure, HasSubstr("--memory"));
  EXPECT_EQ(replies[3].text, std::string(200'000, 'd'));
}

// The least cost found on a bowl of ten dimensions, whose floor is 0.
double least_cost(SearchMethod method, int seed) {
  const Knobs knobs(std::vector<Knob>(10, {"key", std::vector<Knob::Notch>(12)}));
  Optimiser optimiser(knobs, method, 150, seed);
  for (std::vector<Candidate> batch; !(batch = optimiser.ask()).empty();) {
    for (const Candidate& candidate : batch) {
      double cost = 0;
      for (int i = 0; i < 10; ++i) cost += (candidate[i] - i) * (candidate[i] - i);
      optimiser.tell(candidate, {0, cost});
    }
  }
  EXPECT_EQ(optimiser.ranked().size(), 150);
  return optimiser.ranked().front().score.cost;
}

TEST(Optimiser, BeatsRandomSearch) {
  double evolved = 0, drawn = 0;
  for (int seed = 0; seed < 10; ++seed) {
    evolved += least_cost(SearchMethod::evolution, seed);
    drawn += least_cost(SearchMethod::random, seed);
  }
  EXPECT_LT(evolved, drawn / 2);
}

TEST(Rewrite, KeepsEverySpellingOfATable) {
  const std::string top = "topology.kind = 'star'\n";
  const auto expect = [&](const std::string& before, const std::string& assignment, const std::string& after) {
    EXPECT_EQ(rewritten_scenario(top + before, "a.toml", {assignment}, "b.toml"), top + after);
  };
  const std::string set = "switch.ecn.min=5KB";
  expect("[switch.ecn] # é\nmin   = '1KB'  # low\n", set, "[switch.ecn] # é\nmin   = \"5KB\"  # low\n");
  expect("switch = { model = 'é', ecn.min = 1 }\n", set, "switch = { model = 'é', ecn.min = \"5KB\" }\n");
  expect("switch.ecn = { max = 9 } # c\n", set, "switch.ecn = { max = 9, min = \"5KB\" } # c\n");
  expect("switch.ecn.max = 9 # c\n", set, "switch.ecn.max = 9 # c\nswitch.ecn.min = \"5KB\"\n");
  expect("[switch]\nviq = true\n\n[nic]\n", set, "[switch]\nviq = true\necn.min = \"5KB\"\n\n[nic]\n");
  expect("[switch.pfc]\nalpha = 1\n", set, "[switch.pfc]\nalpha = 1\n\n[switch.ecn]\nmin = \"5KB\"\n");
  expect("[switch.ecn]\n", set, "[switch.ecn]\nmin = \"5KB\"\n");
  expect("switch = {}\n", set, "switch = { ecn.min = \"5KB\" }\n");
  expect("", set, "\n[switch.ecn]\nmin = \"5KB\"\n");
  expect("[[override]]\nnodes = 1\n[[override]]\nnodes = [ # ]\n 2]\n", "override.1.nic.cc=none",
         "[[override]]\nnodes = 1\n[[override]]\nnodes = [ # ]\n 2]\nnic.cc = \"none\"\n");
  expect("[traffic]\nkind = 'flow'\nsize = 1\n", "traffic.flow.size=2", "[traffic]\nkind = 'flow'\nsize = 2\n");
  EXPECT_EQ(rewritten_scenario("# c\r\n[topology]\r\n", "a.toml", {"seed=2"}, "a.toml"),
            "# c\r\nseed = 2\r\n[topology]\r\n");
}

}  // namespace
}  // namespace nodrop
