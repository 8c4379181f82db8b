// What a job's own logs show: how NCCL reaches the network, and what benchmarks measured.
#include <fmt/core.h>

#include <algorithm>

#include "core/files.hpp"
#include "core/median.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "run/diagnosis/observed.hpp"
#include "workload/collectives/nccl_log.hpp"

namespace nodrop {
namespace {

using counters::Device;
using counters::NcclFacts;

constexpr double poor_share = 0.6;  // of the NICs' speed; sound fabrics reach 0.85 and more

class NcclRules {
 public:
  NcclRules(const Observed& seen, const Device& server, std::vector<Cause>& causes)
      : seen_(seen), name_(server.name), facts_(*server.nccl), nics_(seen.nics_of(server)), causes_(causes) {
    if (!nics_.empty() && seen.is_in_fabric(nics_.front()))
      std::erase_if(nics_, [&](PortId nic) { return !seen.is_in_fabric(nic); });
  }

  void apply() {
    // Older versions do not print the number of servers.
    const bool has_all_ranks = facts_.nodes == 0 && facts_.ranks > 0 && facts_.ranks <= std::ssize(facts_.gpus);
    if (facts_.nodes == 1 || has_all_ranks) return;  // the job never leaves its server
    if (!facts_.sockets_at.file.empty()) return sockets();
    few_nics();
    if (facts_.staged_channels > facts_.direct_channels) no_gpudirect();
    traffic_class();
  }

 private:
  Cause& add(Severity severity, const char* rule, const std::string& message, const std::string& fix, double weight) {
    return causes_.emplace_back(Cause{{severity, rule, message, {name_}, fix}, weight});
  }

  void cite(Cause& cause, const char* what, const std::string& value, const Place& place) const {
    if (!place.file.empty()) cause.evidence.push_back({name_, what, value, place});
  }

  void sockets() {
    const bool is_disabled = !facts_.disabled_at.file.empty();
    Cause& cause = add(
        Severity::error, "nccl-sockets", fmt::format("NCCL on {} sends over TCP sockets, and not over RDMA.", name_),
        is_disabled
            ? "unset NCCL_IB_DISABLE"
            : "see that the job's container has /dev/infiniband and libibverbs, and that NCCL_IB_HCA names its NICs",
        2);
    cite(cause, "network", "Socket", facts_.sockets_at);
    cite(cause, "NCCL_IB_DISABLE", "1", facts_.disabled_at);
    cite(cause, "NCCL_IB_HCA", facts_.hca_list, facts_.hca_list_at);
  }

  // Many servers are built with a NIC for two GPUs.
  void few_nics() {
    const std::int64_t gpus = std::max<std::int64_t>(std::ssize(facts_.gpus), facts_.local_ranks),
                       used = std::ssize(facts_.nics);
    const bool is_known =
        !nics_.empty() && (seen_.is_in_fabric(nics_.front()) ? std::ssize(nics_) > 1 : std::ssize(nics_) > used);
    const std::int64_t usable = std::min(gpus, is_known ? std::ssize(nics_) : gpus / 2);
    if (used == 0 || used >= usable) return;
    Cause& cause = add(Severity::warning, "nccl-nics",
                       fmt::format("NCCL on {} uses {} for {}{}.", name_, counted(used, "NIC"), counted(gpus, "GPU"),
                                   is_known ? fmt::format(", and the server has {}", nics_.size()) : ""),
                       facts_.hca_list.empty() ? "see that the other NICs are up, and that the job's container has them"
                                               : "name every NIC of the fabric in NCCL_IB_HCA",
                       1 - static_cast<double>(used) / static_cast<double>(is_known ? usable : gpus));
    cite(cause, "NET/IB", abridged({facts_.nics.begin(), facts_.nics.end()}, 4), facts_.nics_at);
    cite(cause, "NCCL_IB_HCA", facts_.hca_list, facts_.hca_list_at);
    if (is_known) cause.ports = nics_;
  }

  void no_gpudirect() {
    Cause& cause = add(
        Severity::warning, "nccl-gpudirect",
        fmt::format(
            "NCCL on {} has no GPUDirect RDMA on {} of its {}, so their data is copied through the CPU's memory.",
            name_, facts_.staged_channels, counted(facts_.staged_channels + facts_.direct_channels, "network channel")),
        "load nvidia-peermem or use DMA-BUF; give each GPU a NIC on its own PCIe switch, or raise NCCL_NET_GDR_LEVEL",
        0.5);
    cite(cause, "channel", "no GDRDMA", facts_.staged_at);
  }

  void traffic_class() {
    if (!facts_.is_roce) return;
    if (!facts_.traffic_class) {
      Cause& cause =
          add(Severity::note, "nccl-class",
              fmt::format("NCCL_IB_TC is not set on {}. Unless its NICs force a traffic class, NCCL sends DSCP 0, "
                          "which is usually lossy.",
                          name_),
              "see in `ethtool -S` which priority's bytes grow", 0);
      cite(cause, "NET/IB", "RoCE", facts_.nics_at);
      return;
    }
    const int dscp = *facts_.traffic_class / 4;
    const PortId port = !nics_.empty() && seen_.is_in_fabric(nics_.front()) ? seen_.peer(nics_.front()) : no_id;
    const PortProfile* profile = port == no_id || seen_.is_nic(port) ? nullptr : &seen_.fabric->profile(port);
    const int priority = profile == nullptr ? dscp / 8 : profile->settings->classify(dscp, std::nullopt);
    if (profile == nullptr ? priority != 0 : profile->lossless.empty() || profile->lossless.has(priority)) return;
    Cause& cause =
        add(profile == nullptr ? Severity::warning : Severity::error, "lossy-class",
            fmt::format("NCCL on {} sends DSCP {}, which {} in priority {}, where PFC does not protect it.", name_,
                        dscp, profile == nullptr ? "is usually" : seen_.label(port) + " puts", priority),
            "set NCCL_IB_TC to four times the lossless DSCP, plus 2: 106 for DSCP 26", 2);
    cite(cause, "NCCL_IB_TC", std::to_string(*facts_.traffic_class), facts_.traffic_class_at);
    if (profile != nullptr) cause.ports = {port};
    cause.setting = "switch.dscp_map";
  }

  const Observed& seen_;
  const std::string& name_;
  const NcclFacts& facts_;
  std::vector<PortId> nics_;
  std::vector<Cause>& causes_;
};

// The speeds of a server's NICs, as far as they are known, the highest first.
std::vector<Rate> nic_speeds(const Observed& seen, const std::string& server, const std::string& only = "") {
  std::vector<Rate> speeds;
  for (const PortId nic : seen.nics_of({server.substr(0, server.find('.'))})) {
    const std::optional<Rate> speed = seen.speed(nic);
    if (speed && !only.empty() && (seen.at(nic).rdma_name == only || seen.at(nic).name == only)) return {*speed};
    if (speed) speeds.push_back(*speed);
  }
  std::ranges::sort(speeds, std::greater{});
  return speeds;
}

Cause low_bandwidth(const Evidence& measured, double gbps, double expected, const char* source) {
  Cause cause{
      {Severity::warning,
       "low-bandwidth",
       fmt::format("{} measured {:.0f} Gb/s at {}, where {} {:.0f}.", measured.counter, gbps, measured.port, source,
                   expected),
       {measured.port},
       "capture the counters before and after the test; test single NICs to tell a server's fault from the fabric's"},
      0.001};  // a symptom, which any cause explains
  cause.evidence = {measured};
  return cause;
}

void judge_perftests(const Observed& seen, Diagnosis& diagnosis) {
  constexpr std::int64_t fills_a_link = 32768;
  std::vector<double> all;
  for (const Device& server : seen.snapshot.devices) {
    for (const counters::PerftestResult& test : server.perftests) {
      if (test.message_bytes >= fills_a_link) all.push_back(test.gbps);
    }
  }
  const double usual = all.size() >= 3 ? median(all) : 0;
  for (const Device& server : seen.snapshot.devices) {
    for (const counters::PerftestResult& test : server.perftests) {
      if (test.message_bytes == 0) continue;
      const Evidence& measured =
          diagnosis.measurements.emplace_back(Evidence{server.name + (test.nic.empty() ? "" : ".") + test.nic,
                                                       "perftest", fmt::format("{:.1f} Gb/s", test.gbps), test.place});
      const std::vector<Rate> speeds = nic_speeds(seen, server.name, test.nic);
      const double expected = speeds.empty() ? usual : gbps(speeds.back());
      if (test.message_bytes < fills_a_link || test.gbps >= poor_share * expected) continue;
      diagnosis.causes.push_back(
          low_bandwidth(measured, test.gbps, expected, speeds.empty() ? "the median test has" : "its link has"));
    }
  }
}

// A ring uses a NIC for each rank of a server, and its bus bandwidth is their sum.
void judge_collective(const Observed& seen, const counters::CollectiveTest& test, Diagnosis& diagnosis) {
  const LoggedTest log = read_nccl_log(read_text(test.place.file), test.place.file).front();
  const BandwidthRow best = std::ranges::max(log.rows, {}, &BandwidthRow::busbw);
  const Evidence& measured = diagnosis.measurements.emplace_back(
      Evidence{test.servers.empty() ? "unnamed servers" : abridged({test.servers.begin(), test.servers.end()}, 2),
               "nccl-tests", fmt::format("{:.1f} GB/s of bus bandwidth", best.busbw), test.place});
  if (test.servers.size() < 2 || std::ranges::max(log.rows, {}, &BandwidthRow::size).size < 256_MB) return;
  const bool is_ring =
      log.op == CollectiveOp::allreduce || log.op == CollectiveOp::allgather || log.op == CollectiveOp::reduce_scatter;
  const std::vector<Rate> speeds = nic_speeds(seen, *test.servers.begin());
  double expected = 0;
  for (std::size_t i = 0; i < speeds.size() && i < (is_ring ? test.ranks / test.servers.size() : 1); ++i)
    expected += gbps(speeds[i]);
  if (8 * best.busbw < poor_share * expected)
    diagnosis.causes.push_back(low_bandwidth(measured, 8 * best.busbw, expected, "a server's NICs have"));
}

}  // namespace

void find_job_faults(const Observed& seen, Diagnosis& diagnosis) {
  for (const Device& server : seen.snapshot.devices) {
    if (server.nccl) NcclRules(seen, server, diagnosis.causes).apply();
  }
  judge_perftests(seen, diagnosis);
  for (const counters::CollectiveTest& test : seen.snapshot.collective_tests) {
    try {
      judge_collective(seen, test, diagnosis);
    } catch (const InputError& error) {  // a test that hung is a likely reason to be here
      const Diagnostic& why = error.diagnostics().front();
      diagnosis.causes.push_back({{Severity::note, "unread", why.cause, {to_text(why.place)}}});
    }
  }
}

}  // namespace nodrop
