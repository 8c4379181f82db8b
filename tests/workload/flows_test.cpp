#include <gmock/gmock.h>

#include <map>
#include <set>

#include "support/fabrics.hpp"
#include "support/files.hpp"
#include "workload/flows/cdf_file.hpp"
#include "workload/traffic.hpp"

namespace nodrop::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

struct Sent {
  HostId from;
  Time at;
  Message message;
};

// Plays one [[traffic]] entry of a 100G star on a network where every message takes 10 us.
class FlowPlayer final : public HostServices {
 public:
  explicit FlowPlayer(const std::string& keys, int hosts = 4)
      : scenario_(
            scenario_of("topology = { kind = 'star', hosts = " + std::to_string(hosts) + " }\n[[traffic]]\n" + keys)),
        fabric_(build_fabric(scenario_)),
        traffic(std::move(read_workload(scenario_, fabric_).at(0))) {
    for (const HostId host : traffic->hosts()) {
      applications_[host] = traffic->application(host);
      post(traffic->start, host, [this](Application& application) { application.start(*this); });
    }
    while (!events_.empty()) {
      most_pending = std::max(most_pending, events_.size());
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      host_ = event.mapped().first;
      event.mapped().second(*applications_.at(host_));
    }
    EXPECT_EQ(finished_, applications_.size());
  }

  HostId id() const override { return host_; }
  Time now() const override { return now_; }
  ScaleUpPort& scale_up_port() override { throw std::logic_error("flows use the network"); }
  Time& drives_free_at() override { throw std::logic_error("flows use no drive"); }
  void send(const Message& message) override {
    sent.push_back({host_, now_, message});
    post(now_ + 10_us, host_,
         [this, message](Application& application) { application.on_sent(*this, message.token, true); });
  }
  void wake_at(Time time, std::uint64_t token) override {
    post(time, host_, [this, token](Application& application) { application.on_wake(*this, token); });
  }
  void signal(HostId to, Time delay, std::uint64_t tag, std::int64_t value) override {
    EXPECT_GE(delay, traffic->least_signal_delay.value_or(never));
    post(now_ + delay, to, [this, from = host_, tag, value](Application& application) {
      application.on_signal(*this, from, tag, value);
    });
  }
  void reduce(std::uint32_t /*group*/, Bytes /*size*/, int /*priority*/, std::uint64_t /*token*/) override { FAIL(); }
  void finish() override { ++finished_; }

  // "from>to:bytes@us" for each message.
  std::vector<std::string> story() const {
    std::vector<std::string> lines;
    lines.reserve(sent.size());
    for (const Sent& one : sent) {
      lines.push_back(std::to_string(one.from) + '>' + std::to_string(one.message.to) + ':' +
                      std::to_string(one.message.size.count) + '@' + Value(microseconds(one.at)).text());
    }
    return lines;
  }

  double mean_size() const {
    double sum = 0;
    for (const Sent& one : sent) sum += one.message.size / 1_B;
    return sum / static_cast<double>(sent.size());
  }

 private:
  using Action = std::function<void(Application&)>;
  void post(Time time, HostId host, const Action& action) {
    EXPECT_GE(time, now_);
    events_.emplace(time, std::pair(host, action));
  }

  Scenario scenario_;
  Fabric fabric_;
  std::map<HostId, std::unique_ptr<Application>> applications_;
  std::multimap<Time, std::pair<HostId, Action>> events_;
  Time now_;
  HostId host_ = 0;
  std::size_t finished_ = 0;

 public:
  std::unique_ptr<const Traffic> traffic;
  std::vector<Sent> sent;
  std::size_t most_pending = 0;
};

FlowPlayer play_table(const std::string& text) {
  const ScratchFolder folder;
  return FlowPlayer("kind = 'trace'\nfile = '" + folder.write("list.csv", text) + "'");
}

FlowPlayer play_cdf(const std::string& text) {
  const ScratchFolder folder;
  return FlowPlayer("kind = 'poisson'\nload = 0.5\nduration = '1ms'\nsizes = '" + folder.write("sizes.txt", text) +
                    "'");
}

std::vector<std::pair<double, double>> cdf_points(const std::string& text) {
  const ScratchFolder folder;
  std::vector<Finding> findings;
  const std::vector<SizeDistribution::Point> read = read_cdf(folder.write("sizes.txt", text), {}, findings);
  std::vector<std::pair<double, double>> points;
  points.reserve(read.size());
  for (const SizeDistribution::Point& point : read) points.emplace_back(point.bytes, point.share / read.back().share);
  return points;
}

std::string refusal_of(const std::string& keys) {
  return refusal([&] { const FlowPlayer player(keys); });
}

TEST(FlowTraffic, CarriesItsKeys) {
  const FlowPlayer player(
      "kind = 'flow'\nfrom = 'host2'\nto = 1\nsize = '4KiB'\nstart = '2.5us'\npriority = 5\nqps = 2\nsource_port = 77");
  EXPECT_THAT(player.story(), ElementsAre("2>1:4096@2.5"));
  const Message& message = player.sent[0].message;
  EXPECT_EQ(
      std::tuple(message.priority, message.queue_pairs, message.source_port, message.destination_port, message.lane),
      std::tuple(5, 2, 77, 4791, no_id));
}

TEST(IncastTraffic, LeavesOutTheReceiverAndKnowsItsDrainTime) {
  const FlowPlayer player("kind = 'incast'\nto = 2\nsize = 40960\nstart = '0.5us'");
  EXPECT_THAT(player.story(), ElementsAre("0>2:40960@0.5", "1>2:40960@0.5", "3>2:40960@0.5"));
  EXPECT_EQ(player.traffic->ideal_time, Time{30 * (4096 + 82) * 80});  // a byte takes 80 ps
}

TEST(PermutationTraffic, ShiftsWithinItsHosts) {
  EXPECT_THAT(FlowPlayer("kind = 'permutation'\nsize = 1\nshift = -1\nhosts = [3, 0, 2]\nstart = '0.5us'").story(),
              ElementsAre("0>3:1@0.5", "2>0:1@0.5", "3>2:1@0.5"));
}

TEST(PermutationTraffic, DrawsEachOfTheNineDerangementsOfFour) {
  std::set<std::vector<std::string>> seen;
  for (int name = 0; name < 80; ++name) {
    const FlowPlayer player("kind = 'permutation'\nsize = 1\nname = 'p" + std::to_string(name) + "'");
    std::set<HostId> receivers;
    for (const Sent& one : player.sent) {
      EXPECT_NE(one.from, one.message.to);
      receivers.insert(one.message.to);
    }
    EXPECT_EQ(receivers.size(), 4);
    seen.insert(player.story());
  }
  EXPECT_EQ(seen.size(), 9);
}

TEST(PoissonTraffic, OffersItsLoadWithExponentialGaps) {
  // 40% of 100G is one 5KB message a microsecond from each host.
  const FlowPlayer player("kind = 'poisson'\nload = '40%'\nduration = '4ms'\nsizes = '5KB'\nhosts = [3, 1, 0]");
  EXPECT_NEAR(player.sent.size(), 12000, 400);
  EXPECT_LT(player.sent.back().at, 4_ms);
  EXPECT_LT(player.most_pending, 100);
  std::map<std::pair<HostId, HostId>, int> pairs;
  std::map<HostId, Time> previous;
  int long_gaps = 0;
  for (const Sent& one : player.sent) {
    ++pairs[{one.from, one.message.to}];
    long_gaps += static_cast<int>(one.at - std::exchange(previous[one.from], one.at) > 1_us);
  }
  EXPECT_NEAR(long_gaps, 12000 * 0.3679, 250);  // 1/e
  EXPECT_EQ(pairs.size(), 6);
  for (const auto& [pair, count] : pairs) EXPECT_NEAR(count, 2000, 180);
}

TEST(PoissonTraffic, WebSearchHasItsPublishedShape) {
  const FlowPlayer player("kind = 'poisson'\nload = 1\nduration = '400ms'\nsizes = 'Web-Search'");
  const auto is_small = [](const Sent& one) { return one.message.size <= 80_KB; };
  EXPECT_NEAR(std::ranges::count_if(player.sent, is_small), 0.53 * player.sent.size(), 200);
  EXPECT_NEAR(player.mean_size(), 1'711'250, 120'000);
}

TEST(PoissonTraffic, ReadsCdfFilesInEveryForm) {
  const FlowPlayer plain = play_cdf("1000 0.25\n3000 0.5\n3000 0.75\n9000 1");
  EXPECT_NEAR(plain.mean_size(), (1000 + 2000 + 3000 + 6000) / 4.0, 100);
  for (const char* text :
       {"bytes,percent\r\n1000,25\r\n3000, 50\r\n3e3,75\r\n\r\n9000,100\r\n",
        "Sizes;;\nCDF;note;Size (B)\n25 %;;1.000\n50%;;3.000\n75%;x;3 000\n100%;;9.000\n",
        "size,share\n\"1,000\",0.25\n3000.000,0.5\n3000,0.75\n9000,1\n",
        "1.000;0,25\n3.000;0,5\n3000\u00a00,75\n9.000;1\n",
        "Flow sizes, cumulative\n1000 25\n3000 50\n3000 75\n9000 100\n", "size (KB),cdf\n1,0.25\n3,0.5\n3,0.75\n9,1\n",
        "size（ＫＢ）,cdf\n1,0.25\n3,0.5\n3,0.75\n9,1\n", "flow_kbytes,cdf\n1,0.25\n3,0.5\n3,0.75\n9,1\n",
        "# size(KB) cdf; mean 3 MB\n1 0.25\n3 0.5\n3 0.75\n9 1\n", "1KB 25%\n3KB 50%\n3000 75%\n9KB 100%\n",
        "# sizes\n1000;0,25\n3000;0,5\n3000\t0,75\n9000;1\n"}) {
    EXPECT_THAT(cdf_points(text), ElementsAre(Pair(1000, 0.25), Pair(3000, 0.5), Pair(3000, 0.75), Pair(9000, 1)))
        << text;
  }
  for (const char* text : {"size (packets),cdf\n1,1", "size_pkts,cdf\n1,1", "# in packets\n1 1", "KB or bytes\n1 1"}) {
    EXPECT_THAT(refusal([&] { play_cdf(text); }), HasSubstr("unit")) << text;
  }
  EXPECT_THAT(play_cdf("size,cdf,count\n100000,1,7").traffic->findings.at(0).message, HasSubstr("\"count\""));
  EXPECT_THAT(refusal([] { play_cdf("10 0\n20 0.9\n"); }), HasSubstr("sizes.txt:2:1: the distribution ends at 0.9"));
  EXPECT_THAT(refusal([] { play_cdf("10 0.5\n20 0.4\n30 1"); }), HasSubstr("sizes.txt:2:1"));
  EXPECT_THAT(refusal([] { play_cdf("10 1 0.5\n20 1 1"); }), HasSubstr("sizes.txt:1:1"));
}

TEST(FlowKinds, NameTheirMistakes) {
  EXPECT_THAT(refusal_of("kind = 'flow'\nfrom = 1\nto = 1\nsize = 1"), HasSubstr("host1 would send to itself"));
  EXPECT_THAT(refusal_of("kind = 'incast'\nfrom = 1\nto = 1\nsize = 1"), HasSubstr("host1 would send to itself"));
  EXPECT_THAT(refusal_of("kind = 'permutation'\nshift = 8\nsize = 1"), HasSubstr("from 1 to 3"));
  EXPECT_THAT(refusal_of("kind = 'permutation'\nhosts = [1, 1]\nsize = 1"), HasSubstr("named twice"));
  EXPECT_THAT(refusal_of("kind = 'permutation'\nhosts = 1\nsize = 1"), HasSubstr("two hosts"));
  EXPECT_THAT(refusal_of("kind = 'poisson'\nload = 1\nduration = '1us'\nsizes = 'hadop'"), HasSubstr("hadoop"));
  EXPECT_THAT(refusal_of("kind = 'trace'\nfiel = 'a.csv'"), HasSubstr("did you mean"));
}

TEST(FlowTable, ReadsWhatPeopleAndRunsWrite) {
  for (const char* text :
       {"src,dst,bytes,start_us\n0,1,2000,7.5\n0,2,1000000,0.25\n",
        "Flows for Monday;;;\r\nFrom;To;Size;Start (µs)\r\nhost0;HOST1;2KB;7,5\r\n;;;\r\n0;2;1.000.000;0,25\r\n",
        "src,dst,bytes,start_us\n0.0,1.0,2000.0,7.5\n0.0,2.0,1000000.0,0.25\n",
        "start\tsize\tdestination\tsource\n7500ns\t2e3\t1\t0\n250 ns\t1 MB\t2\t0\n",
        "src,dst,Size (KB),arrival_ms\n0,1,2,0.0075\n0,2,1000,0.00025\n",
        "src,dst,size,start\n,,MB,nanoseconds\n0,1,0.002,7500\nsrc,dst,size,start\n0,2,1,250\n",
        "traffic,src,dst,bytes,start_us,fct_us,slowdown\nx,0,1,\"2,000\",7.5,3.1,1\nx,0,2,1000000,0.25,,\n"}) {
    const FlowPlayer player = play_table(text);
    EXPECT_THAT(player.story(), ElementsAre("0>2:1000000@0.25", "0>1:2000@7.5")) << text;
    for (const Finding& finding : player.traffic->findings) EXPECT_EQ(finding.severity, Severity::note) << text;
  }
}

TEST(FlowTable, TellsThousandsFromDecimalsByTheOtherNumbers) {
  EXPECT_THAT(
      play_table("src;dst;bytes;start_us\n0;1;1.500;1,125\n0;1;1,125KB;2.125\n0;1;1\u00a0000;2.200,5\n").story(),
      ElementsAre("0>1:1500@1.125", "0>1:1125@2125", "0>1:1000@2200.5"));
  EXPECT_THAT(play_table("src;dst;bytes;start_us\n0;1;1,500;1.125\n0;1;1,000,000;2,125\n").story(),
              ElementsAre("0>1:1500@1.125", "0>1:1000000@2125"));
  EXPECT_THAT(play_table("src,dst,bytes,start_us\n0,1,1,1.125\n").story(), ElementsAre("0>1:1@1.125"));
  for (const char* rows : {"0;1;1;1.125", "0;1;1;1,125", "0;1;1;1.125\n0;1;1;2,5\n0;1;1;3.5", "0;1;1.500;2.5"}) {
    EXPECT_THAT(refusal([&] { play_table("src;dst;bytes;start_us\n" + std::string(rows)); }),
                ::testing::AllOf(HasSubstr(":2:1"), HasSubstr("thousands mark")));
  }
}

TEST(FlowTable, NamesEveryColumnThatItDoesNotUse) {
  const FlowPlayer player = play_table("src,dst,bytes,repeat,id,depends,,empty\n0,1,1,5,a,,x,\n0,2,2,5,,a,,\n");
  EXPECT_THAT(player.story(), ElementsAre("0>1:1@0", "0>2:2@10"));
  EXPECT_EQ(player.traffic->findings.at(0).message, "the columns \"repeat\", number 7 are not used");
  EXPECT_EQ(player.traffic->findings.at(0).severity, Severity::warning);
}

TEST(FlowTable, KeepsOneWakeUpForEachHost) {
  std::string text = "src,dst,bytes,start_ms\n";
  for (int row = 500; row > 0; --row) text += "0,1,1," + std::to_string(row) + '\n';
  const FlowPlayer player = play_table(text);
  EXPECT_EQ(player.sent.size(), 500);
  EXPECT_EQ(player.most_pending, 2);
}

TEST(FlowTable, StartsFlowsAfterOthers) {
  // An end reaches another host after control_delay, 1 us, and its own host at once.
  const FlowPlayer player = play_table(
      "src,dst,bytes,start_us,id,after,after_count\n"
      "0,1,1,0.5,a both,,\n1,2,2,5.5,b both,,\n"
      "0,3,3,,,a,\n2,3,4,,,a b,\n3,0,5,,,both,1\n3,1,6,,,both,2\n2,0,7,40.5,,a,\n");
  EXPECT_THAT(player.story(), ElementsAre("0>1:1@0.5", "1>2:2@5.5", "0>3:3@10.5", "3>0:5@11.5", "2>3:4@16.5",
                                          "3>1:6@16.5", "2>0:7@40.5"));
}

TEST(FlowTable, NamesItsMistakes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"0,1,100\n", ":1:1: there is no header row"},
      {"src,dst\n0,1\n", ":1:1: the header has no column `bytes`"},
      {"src,from,dst,bytes\n", "mean the same"},
      {"src,dst,bytes\n", "no flows"},
      {"src,dst,size (packets)\n0,1,1\n", "\"packets\" is not a unit"},
      {"src,dst,size (Mb)\n0,1,1\n", "\"Mb\" is not a unit"},
      {"Sizes in KB\nsrc,dst,size\n0,1,1\n", "speaks of \"KB\""},
      {"src,dst,bytes,start_us\n,,,ms\n0,1,1,1\n", "has the unit \"ms\" too"},
      {"src,dst,bytes\n0,9,1\n", ":2:1"},
      {"src,dst,bytes\n0,1,0\n", ":2:1: bytes"},
      {"src,dst,bytes\n0,1,1,000\n", ":2:1: the row has 4 cells"},
      {"src,dst,bytes,start\n0,1,1,5\n", "call the column start_us"},
      {"src,dst,bytes,priority\n0,1,1,8\n", "from 0 to 7"},
      {"src,dst,bytes,id,after\n0,1,1,a,c\n", "no flow has the id"},
      {"src,dst,bytes,id,after,after_count\n0,1,1,a\n0,1,1,,a,2\n", ":3:1: after_count is 2"},
      {"src,dst,bytes,id,after\n0,1,1,a,b\n1,0,1,b,a\n", "can never start"}};
  for (const auto& mistake : cases) EXPECT_THAT(refusal([&] { play_table(mistake.first); }), HasSubstr(mistake.second));
  EXPECT_EQ(play_table("src,dst,bytes,strat_us\n0,1,1,5\n").traffic->findings.at(0).rule, "unused-column");
}

TEST(FlowTable, AnIdThatIsSpeltAnotherWayIsNamed) {
  const auto findings_with = [](const std::string& id) {
    return play_table("src,dst,bytes,id,after\n0,1,1,get,\n2,1,1," + id + ",\n1,3,1,,get\n").traffic->findings;
  };
  for (const char* id : {"GET", "get.", "ｇｅｔ"}) EXPECT_EQ(findings_with(id).at(0).rule, "like-ids") << id;
  for (const char* id : {"get", "got", "get2"}) EXPECT_TRUE(findings_with(id).empty()) << id;
}

}  // namespace
}  // namespace nodrop::testing
