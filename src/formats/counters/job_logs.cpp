// What jobs and benchmarks print: NCCL_DEBUG=INFO, nccl-tests and perftest.
#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"

namespace nodrop::counters {
namespace {

// The number after a word of the line, or 0.
int number_after(const Sheet& sheet, std::string_view word) {
  const auto found = std::ranges::find(sheet.words, word);
  if (sheet.words.end() - found < 2) return 0;
  return static_cast<int>(std::clamp<std::int64_t>(parse_integer(found[1]).value_or(0), 0, INT32_MAX));
}

// SERVER:PID:TID [GPU] NCCL INFO ..., perhaps after a launcher's label, or cut down to NCCL INFO ...
class NcclDebug final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    const auto& words = sheet.words;
    const auto nccl = std::ranges::find(words, "NCCL");
    if (words.end() - nccl < 3 || nccl[1] != "INFO") return false;
    const std::vector<std::string_view> parts = split(nccl - words.begin() < 2 ? "" : nccl[-2], ':');
    const bool names_server = parts.size() >= 3;
    if (!names_server && nccl != words.begin()) return false;
    sheet.set_device(names_server ? parts.end()[-3] : "");
    std::optional<NcclFacts>& facts = sheet.device().nccl;
    if (!facts) facts.emplace();
    if (const auto gpu = names_server ? parse_integer(nccl[-1].substr(1, nccl[-1].size() - 2)) : std::nullopt)
      facts->gpus.insert(static_cast<int>(*gpu));
    read_message(sheet, {nccl[2].begin(), sheet.line.end()}, *facts);
    return true;
  }

 private:
  static void read_message(const Sheet& sheet, std::string_view message, NcclFacts& facts) {
    const auto first_at = [&](Place& place) {
      if (place.file.empty()) place = sheet.place();
    };
    std::string_view setting = sheet.words.back();
    if (setting.ends_with('.')) setting.remove_suffix(1);
    facts.ranks = std::max(facts.ranks, number_after(sheet, "nranks"));
    facts.nodes = std::max(facts.nodes, number_after(sheet, "nNodes"));
    facts.local_ranks = std::max(facts.local_ranks, number_after(sheet, "localRanks"));
    if (message.starts_with("NET/IB : Using")) {
      for (const std::string_view word : split_words(message)) {  // [0]mlx5_5:1/RoCE
        const std::size_t close = word.find(']'), colon = word.find(':');
        if (word[0] != '[' || colon == std::string_view::npos || colon < close) continue;
        for (const std::string_view nic : split(word.substr(close + 1, colon - close - 1), '+'))
          facts.nics.emplace(nic);
      }
      facts.is_roce |= configs::contains(message, "/RoCE");
      first_at(facts.nics_at);
    } else if (message.starts_with("Using network Socket") || configs::contains(message, "via NET/Socket")) {
      first_at(facts.sockets_at);
    } else if (configs::contains(message, "via NET/")) {
      const bool is_direct = configs::contains(message, "/GDRDMA");
      ++(is_direct ? facts.direct_channels : facts.staged_channels);
      if (!is_direct) first_at(facts.staged_at);
    } else if (const auto number = parse_integer(setting); message.starts_with("NCCL_IB_TC set") && number) {
      facts.traffic_class = static_cast<int>(*number & 0xff);
      first_at(facts.traffic_class_at);
    } else if (message.starts_with("NCCL_IB_HCA set")) {
      facts.hca_list = setting;
      first_at(facts.hca_list_at);
    } else if (message.starts_with("NCCL_IB_DISABLE set") && setting == "1") {
      first_at(facts.disabled_at);
    }
  }
};

class NcclTests final : public Format {
 public:
  void start_command() override { test_ = {}; }

  bool takes(Sheet& sheet) override {
    const auto& words = sheet.words;
    if (words.size() < 6 || !(words[0].ends_with('#') || words[1] == "#")) return false;
    const auto on = std::ranges::find(words, "on");
    if (std::ranges::count(words, "Rank") > 0 && words.end() - on > 1) {
      ++test_.ranks;
      test_.servers.emplace(on[1]);
      return true;
    }
    if (std::ranges::count(words, "algbw") == 0) return false;
    std::vector<CollectiveTest>& tests = sheet.snapshot().collective_tests;
    test_.place = sheet.place();
    if (tests.empty() || tests.back().place.file != test_.place.file) tests.push_back(test_);
    sheet.note_understood();
    return true;
  }

 private:
  CollectiveTest test_;
};

// ib_write_bw and its like. Their "MB/sec" are of 2^20 bytes.
class Perftest final : public Format {
 public:
  void start_command() override { *this = {}; }

  bool takes(Sheet& sheet) override {
    if (sheet.line.ends_with("BW Test")) {
      *this = {};
      directions_ = configs::contains(sheet.line, "Bidirectional") ? 2 : 1;
      return true;
    }
    if (sheet.words[0] != "#bytes") return false;
    gbps_per_unit_ = 0;
    if (!configs::contains(sheet.line, "BW peak")) return true;  // a test of latency
    gbps_per_unit_ = configs::contains(sheet.line, "Gb/sec") ? 1 : 8 * 1048576 / 1e9;
    if (configs::contains(sheet.command + ' ', " -b ")) directions_ = 2;
    sheet.set_device("");
    sheet.device().perftests.push_back({nic_, 0, 0, sheet.place()});
    return true;
  }

  void go_on(Sheet& sheet) override {
    const auto& words = sheet.words;
    if (sheet.starts({"Dual-port"})) nic_ = words.back();
    const std::optional<std::int64_t> size = words.size() >= 5 ? parse_integer(words[0]) : std::nullopt;
    const std::optional<double> average = size ? parse_number(words[3]) : std::nullopt;
    if (!average || gbps_per_unit_ == 0) return;
    PerftestResult& best = sheet.device().perftests.back();
    const double gbps = *average * gbps_per_unit_ / directions_;
    if (gbps > best.gbps) best = {nic_, gbps, *size, sheet.place()};
  }

 private:
  std::string nic_;
  int directions_ = 1;
  double gbps_per_unit_ = 0;
};

}  // namespace

void add_log_formats(Formats& formats) {
  formats.push_back(std::make_unique<NcclDebug>());
  formats.push_back(std::make_unique<NcclTests>());
  formats.push_back(std::make_unique<Perftest>());
}

}  // namespace nodrop::counters
