// Traffic that went the wrong way: in a lossy class, over one uplink of several, or not at all.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "run/diagnosis/observed.hpp"
#include "run/diagnosis/stand_ins.hpp"
#include "run/explain/rules.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {
namespace {

constexpr double least_traffic = 1e6;
constexpr int first_control_class = 6;  // CNPs and routing protocols are lossy by design

struct LossyTraffic {
  double bytes = 0;
  int priority = 0;  // with the most
  Counter counter = Counter::bytes_sent;
};

// Nothing unless the port counts by class.
std::optional<LossyTraffic> lossy_traffic(const Observed& seen, PortId port, Counter counter = Counter::bytes_sent) {
  const PortReadings& own = seen.at(port);
  LossyTraffic lossy{.counter = counter};
  if (counter == Counter::bytes_sent && own.priorities_of(counter).empty()) lossy.counter = Counter::frames_sent;
  if (own.priorities_of(lossy.counter).empty()) return std::nullopt;
  double most = 0;
  for (const counters::Reading& reading : own.readings) {
    if (reading.counter != lossy.counter || reading.priority >= first_control_class ||
        seen.is_lossless_queue(port, reading.priority))
      continue;
    const double bytes = static_cast<double>(reading.value) * (lossy.counter == Counter::frames_sent ? 4096 : 1);
    lossy.bytes += bytes;
    if (bytes > most) lossy.priority = reading.priority;
    most = std::max(most, bytes);
  }
  return lossy;
}

// The lowest is usually RoCE's.
int roce_priority(PrioritySet lossless) {
  return lossless.has(3) ? 3 : std::countr_zero(lossless.bits) % priority_count;
}

Value lossy_override(const Observed& seen, PortId nic) {
  const std::string priority = std::to_string(roce_priority(seen.lossless(nic)));
  return port_override(*seen.fabric, nic, "nic.dscp", Value::table({{priority, 0}}));
}

// Where the NIC counts RDMA's bytes, TCP beside them is no fault.
std::optional<Cause> lossy_nic(const Observed& seen, PortId nic) {
  const PortReadings& own = seen.at(nic);
  const std::optional<LossyTraffic> lossy = lossy_traffic(seen, nic);
  if (!lossy || seen.lossless(nic).empty()) return std::nullopt;
  const bool counts_rdma = own.has(Counter::rdma_bytes_sent);
  const double all = counts_rdma ? own.total(Counter::rdma_bytes_sent) : seen.bytes(nic);
  const double strayed = counts_rdma ? std::min(all - (seen.bytes(nic) - lossy->bytes), lossy->bytes) : lossy->bytes;
  if (strayed < least_traffic || strayed < all * (counts_rdma ? 0.1 : 0.4)) return std::nullopt;
  if (!counts_rdma && (strayed < std::max(seen.most_bytes() / 20, 1e3 * least_traffic) ||
                       (seen.fabric != nullptr && !seen.is_in_fabric(nic) &&
                        seen.is_in_fabric(seen.nics_of(*seen.device(nic)).front()))))
    return std::nullopt;

  const std::string name = seen.label(nic);
  const int priority = roce_priority(seen.lossless(nic));
  const int tos = 4 * (seen.is_in_fabric(nic) ? seen.fabric->nic(seen.fabric->ports[nic].node).dscp_of(priority)
                                              : usual_dscp(priority)) +
                  2;
  const bool is_sure = counts_rdma || seen.is_in_fabric(nic);
  Cause cause{
      {is_sure ? Severity::error : Severity::warning,
       "lossy-class",
       fmt::format("{} sent {:.0f}% of its {}, {}, in priority {}, which PFC does not protect.{}", name,
                   100 * std::min(strayed / all, 1.0), counts_rdma ? "RDMA traffic" : "traffic", size_text(strayed),
                   lossy->priority, is_sure ? "" : " If that was RoCE, any congestion drops it."),
       {name},
       fmt::format("set NCCL_IB_TC={} for the job, and let the NIC trust DSCP: mlnx_qos -i NIC --trust dscp", tos)},
      1 + std::min(strayed / all, 1.0),
      {nic}};
  seen.cite(cause, nic, lossy->counter, lossy->priority);
  seen.cite(cause, nic, lossy->counter, priority);
  seen.cite(cause, nic, Counter::rdma_bytes_sent);
  cause.victims = {name};
  cause.check_rules = {"lossy-class", "class-mismatch"};
  if (!seen.is_in_fabric(nic)) return cause;
  cause.overrides.push(lossy_override(seen, nic));
  cause.traffic = incast_into(seen, seen.peer(nic));
  cause.guess = "A lossy class does harm only where a queue fills.";
  return cause;
}

// A switch that sends more in lossy queues than its neighbours sent it in theirs has put it there.
std::optional<Cause> lossy_switch(const Observed& seen, NodeId node) {
  double out = 0, in = 0;
  PortId fullest = no_id;
  LossyTraffic most;
  std::vector<PortId> unknown_nics, nics;
  for (const PortId port : seen.fabric->ports_of(node)) {
    if (const auto own = lossy_traffic(seen, port); own && !seen.lossless(port).empty()) {
      out += own->bytes;
      if (own->bytes > most.bytes) std::tie(most, fullest) = std::pair(*own, port);
    }
  }
  if (out < std::max(least_traffic, seen.usual_nic_bytes() / 4) || fullest == no_id) return std::nullopt;
  for (const PortId port : seen.fabric->ports_of(node)) {
    if (!seen.is_comparable(port)) return std::nullopt;
    const PortId far = seen.peer(port);
    const std::optional<LossyTraffic> theirs = lossy_traffic(seen, far);
    if (theirs || !seen.is_nic(far)) in += theirs ? theirs->bytes : seen.bytes(far);
    if (seen.is_nic(far) && seen.bytes(far) > 0) (theirs ? nics : unknown_nics).push_back(far);
  }
  const double strayed = out - in;
  if (out < notable_ratio * in || strayed < std::max(least_traffic, seen.usual_nic_bytes() / 4)) return std::nullopt;

  const std::string& name = seen.fabric->nodes[node].name;
  Cause cause{
      {unknown_nics.empty() ? Severity::error : Severity::warning,
       "lossy-class",
       fmt::format(
           "{} sent {} from lossy queues, most from queue {}, that no captured neighbour sent it in a lossy class.",
           name, size_text(strayed), most.priority),
       {name},
       "let the switch's ports trust DSCP, and map the DSCP that the NICs send to the lossless class"},
      1};
  if (!unknown_nics.empty()) cause.finding.message += " It may have come from the NICs that are not captured.";
  for (const PortId nic : unknown_nics) cause.finding.where.push_back(seen.label(nic));
  std::vector<PortId>& suspects = unknown_nics.empty() ? nics : unknown_nics;
  for (const PortId nic : suspects) cause.ports.push_back(seen.peer(nic));
  seen.cite(cause, fullest, most.counter, most.priority);
  cause.setting = "switch.dscp_map";
  cause.check_rules = {"lossy-class", "class-mismatch"};
  if (!suspects.empty()) {
    cause.overrides.push(lossy_override(seen, suspects.front()));
    cause.traffic = incast_into(seen, seen.peer(suspects.front()));
    cause.guess = "The counters do not say whose packets were put in the lossy class.";
  }
  return cause;
}

// If the NICs got more in lossy classes than they sent, and no captured switch put it there, a missing one did.
std::optional<Cause> lossy_missing_switch(const Observed& seen) {
  double sent = 0, delivered = 0;
  PortId fullest = no_id;
  LossyTraffic most;
  std::vector<std::string> leaves, others;
  Cause cause{{Severity::warning, "lossy-class"}, 1};
  for (PortId nic = 0; seen.is_in_fabric(nic) && seen.is_nic(nic); ++nic) {
    if (seen.lossless(nic).empty() || !seen.is_comparable(nic)) return std::nullopt;
    if (const auto own = lossy_traffic(seen, nic)) sent += own->bytes;
    const std::optional<LossyTraffic> got = lossy_traffic(seen, nic, Counter::bytes_received);
    if (got) delivered += got->bytes;
    if (got && got->bytes > most.bytes) std::tie(most, fullest) = std::pair(*got, nic);
  }
  const double strayed = delivered - sent;
  if (delivered < notable_ratio * sent || strayed < std::max(least_traffic, seen.usual_nic_bytes() / 4))
    return std::nullopt;
  for (const NodeId node : seen.fabric->switches()) {
    if (!seen.is_missing(node)) continue;
    (seen.fabric->nodes[node].level == 1 ? leaves : others).push_back(seen.fabric->nodes[node].name);
  }
  Finding& finding = cause.finding;
  finding.where = leaves.empty() ? others : leaves;  // packets are first sorted at a leaf
  if (finding.where.empty()) return std::nullopt;
  finding.message = fmt::format(
      "The NICs received {} in lossy priorities that no captured NIC sent in one. It may have been put there at {}, "
      "which no file covers.",
      size_text(strayed), abridged(finding.where, 4));
  finding.fix =
      "capture its queues' counters; see that its ports trust DSCP, and map the NICs' DSCP to the lossless class";
  seen.cite(cause, fullest, most.counter, most.priority);
  cause.victims = {seen.label(fullest)};
  return cause;
}

// Where a port does not count its marks, the NICs beyond it do, with those of other queues. Nothing if few of them do.
std::optional<double> marks_from_afar(const Observed& seen) {
  double marks = 0;
  std::int64_t lead = 0;  // of the NICs that count marks over those that do not
  for (PortId nic = 0; seen.is_in_fabric(nic) && seen.is_nic(nic); ++nic) {
    lead += seen.at(nic).has(Counter::marks_received) ? 1 : -1;
    marks += std::max(seen.at(nic).total(Counter::marks_received) - seen.marks(seen.peer(nic)), 0.0);
  }
  return lead > 0 ? std::optional(marks) : std::nullopt;
}

// Of the links to and from NICs; 0 if none shows its traffic.
double busiest_nic_use(const Observed& seen) {
  double most = 0;
  for (PortId nic = 0; seen.is_in_fabric(nic) && seen.is_nic(nic); ++nic)
    most = std::max({most, seen.use(nic), seen.use(seen.peer(nic))});
  return most;
}

Cause uneven_group(const Observed& seen, const GroupLoad& group) {
  const PortId emptiest = std::ranges::min(group.ports, {}, [&](PortId port) { return seen.use(port); });
  Cause cause{
      {Severity::warning,
       "imbalance",
       fmt::format("Flows are hashed together: {} carried {:.1f} times its share of a group of {}, while {} carried "
                   "{:.0f}% as much.",
                   seen.link(group.busiest), group.imbalance, group.ports.size(), seen.label(emptiest),
                   100 * seen.bytes(emptiest) / seen.bytes(group.busiest)),
       {seen.link(group.busiest)},
       "use more queue pairs (NCCL_IB_QPS_PER_CONNECTION=4), hash on the queue pair, or turn on adaptive routing"},
      (1 - 1 / group.imbalance) * seen.use(group.busiest) / 2,
      {group.busiest}};
  seen.cite_traffic(cause, group.busiest);
  seen.cite_traffic(cause, emptiest);
  if (seen.marks(group.busiest) > 0) seen.cite(cause, group.busiest, Counter::marked);
  for (const PortId port : seen.fabric->ports_of(seen.fabric->ports[group.busiest].node)) {
    const PortId far = seen.peer(port);
    if (seen.is_nic(far) && seen.bytes(far) > seen.bytes(group.busiest) / 100) cause.victims.push_back(seen.label(far));
  }
  cause.setting = "switch.balance.mode";
  cause.check_rules = {"hash-polarisation"};
  cause.crowded = group.busiest;
  return cause;
}

double nic_traffic(const Observed& seen, PortId nic) { return seen.bytes(nic) + seen.bytes(seen.peer(nic)); }

// Collectives load all NICs of a server alike.
std::optional<Cause> odd_nic(const Observed& seen, PortId nic, const std::vector<PortId>& siblings) {
  std::vector<double> others;
  PortId other = no_id;
  for (const PortId sibling : siblings) {
    if (sibling == nic) continue;
    others.push_back(nic_traffic(seen, sibling));
    if (other == no_id || others.back() > nic_traffic(seen, other)) other = sibling;
  }
  if (others.empty()) return std::nullopt;
  const double most = std::ranges::max(others), own = nic_traffic(seen, nic);
  if (most < std::max(least_traffic, seen.most_bytes() / 20)) return std::nullopt;
  const bool is_idle = own < most / 50;
  const bool differs = others.size() >= 2 && most < 1.2 * std::ranges::min(others) && own < 0.6 * most;
  if (!is_idle && !differs) return std::nullopt;
  const std::string name = seen.label(nic);
  Cause cause{
      {Severity::warning,
       is_idle ? "idle-nic" : "odd-one-out",
       fmt::format("{} {}: it moved {}, and {} moved {}.{}", name,
                   is_idle ? "is idle" : "differs from the server's other NICs", size_text(own), seen.label(other),
                   size_text(most), seen.is_in_fabric(nic) ? "" : " That is no fault if it serves another network."),
       {name},
       is_idle ? "see that NCCL_IB_HCA names it, and that it has an address and a GID for RoCEv2"
               : "compare its PCIe link, firmware and settings with the others', and test it alone with ib_write_bw"},
      0.6 * (1 - own / most),
      {nic}};
  seen.cite_traffic(cause, nic);
  seen.cite_traffic(cause, other);
  if (!is_idle || !seen.is_in_fabric(nic)) return cause;
  std::vector<HostId> working;
  for (const PortId sibling : siblings) {
    const HostId host = cause.spared.emplace_back(seen.fabric->ports[sibling].node);
    if (host != seen.fabric->ports[nic].node) working.push_back(host);
  }
  if (working.empty()) return cause;  // it is one link of a bond
  cause.traffic = flows_from(*seen.fabric, working, cause.spared, std::ssize(siblings) * 8_MB / std::ssize(working));
  cause.guess = "The server's other NICs send its share too.";
  return cause;
}

// In a generated topology each GPU is a host with a name of its own, and the topology says which share a server.
std::vector<std::vector<PortId>> nics_by_server(const Observed& seen) {
  std::vector<std::vector<PortId>> servers = seen.servers();
  if (seen.fabric == nullptr || seen.fabric->gpus_per_server == 1) return servers;
  servers.assign(seen.fabric->host_count, {});
  for (PortId nic = 0; seen.is_in_fabric(nic) && seen.is_nic(nic); ++nic)
    servers[seen.fabric->server_of(seen.fabric->ports[nic].node)].push_back(nic);
  return servers;
}

// They may just not be in the job, and are passed over where they are many.
void note_idle_servers(const Observed& seen, const std::vector<std::vector<PortId>>& servers,
                       std::vector<Cause>& causes) {
  if (seen.usual_nic_bytes() < least_traffic) return;
  Cause cause{{Severity::note, "idle-nic"}};
  std::int64_t idle = 0;
  for (const std::vector<PortId>& nics : servers) {
    const auto is_idle = [&](PortId nic) { return nic_traffic(seen, nic) < seen.usual_nic_bytes() / 50; };
    if (nics.empty() || !std::ranges::all_of(nics, is_idle)) continue;
    ++idle;
    for (const PortId nic : nics) cause.finding.where.push_back(seen.label(nic));
    if (idle <= 4) seen.cite_traffic(cause, nics.front());
  }
  cause.finding.message =
      fmt::format("{} idle, while others are at work. That is a fault only if the job was to run there.",
                  counted(idle, "server is", "servers are"));
  if (idle > 0 && 3 * idle <= std::ranges::count_if(servers, [](const auto& nics) { return !nics.empty(); }))
    causes.push_back(std::move(cause));
}

}  // namespace

void find_wrong_classes(const Observed& seen, std::vector<Cause>& causes) {
  for (const PortId port : seen.ports()) {
    if (std::optional<Cause> cause = seen.is_nic(port) ? lossy_nic(seen, port) : std::nullopt)
      causes.push_back(std::move(*cause));
  }
  if (seen.fabric == nullptr) return;
  for (const NodeId node : seen.fabric->switches()) {
    if (std::optional<Cause> cause = lossy_switch(seen, node)) causes.push_back(std::move(*cause));
  }
  if (std::ranges::any_of(causes, [](const Cause& cause) { return cause.finding.rule == "lossy-class"; })) return;
  if (std::optional<Cause> cause = lossy_missing_switch(seen)) causes.push_back(std::move(*cause));
}

// A link that is down or slow makes groups uneven by itself, and so does a ring's one flow, which waits for nothing.
// So the busy link must have marked. If it does not count marks, it must at least have been busier than any NIC's.
void find_uneven_uplinks(const Observed& seen, Diagnosis& diagnosis) {
  if (seen.fabric == nullptr || seen.has_links_down() || seen.most_bytes() < least_traffic) return;
  std::vector<PortCounters> ports(seen.fabric->ports.size());
  for (PortId port = 0; port < ports.size(); ++port) {
    ports[port].bytes.count = static_cast<std::int64_t>(std::min(seen.bytes(port), 1e18));
    ports[port].data_frames = ports[port].bytes.count;
  }
  std::vector<bool> is_named(ports.size());
  const std::optional<double> far_marks = marks_from_afar(seen);
  const double nic_use = busiest_nic_use(seen);
  bool has_doubt = false;
  for (const GroupLoad& group : group_loads(*seen.fabric, seen.routes(), ports)) {
    const bool is_sound = std::ranges::all_of(group.ports, [&](PortId port) {
      return seen.knows_traffic(port) && seen.is_comparable(port) && seen.speed(port) == seen.fabric->ports[port].speed;
    });
    if (!is_sound || is_named[group.busiest] || !is_uneven(group, seen.use(group.busiest))) continue;
    is_named[group.busiest] = true;
    const bool counts_marks = seen.at(group.busiest).has(Counter::marked);
    const std::optional<double> marks = counts_marks ? seen.marks(group.busiest) : far_marks;
    const bool may_have_queued = !marks || tells_of_a_queue(*marks, seen.frames(group.busiest));
    const bool outdoes_nics = nic_use > 0 && seen.use(group.busiest) >= notable_ratio * nic_use;
    if (may_have_queued && (counts_marks || outdoes_nics)) {
      Cause& cause = diagnosis.causes.emplace_back(uneven_group(seen, group));
      if (!counts_marks) cause.finding.message += " It was busier than any NIC's link; its marks would show a queue.";
    } else if (outdoes_nics && !std::exchange(has_doubt, true)) {  // counters do not say how fast its load came
      diagnosis.collect_next.push_back(fmt::format(
          "the job's time with more queue pairs: {} marked next to nothing, but carried {:.1f} times its share",
          seen.link(group.busiest), group.imbalance));
    }
  }
}

void find_odd_nics(const Observed& seen, std::vector<Cause>& causes) {
  std::vector<bool> is_explained(seen.ports().last);
  bool is_stopped = false;  // then traffic says nothing of the NICs themselves
  for (const Cause& cause : causes) {
    if (cause.finding.severity == Severity::note || cause.finding.rule == "incast") continue;
    is_stopped |= cause.finding.severity == Severity::error && cause.weight > 2;
    for (const PortId port : cause.ports) is_explained[port] = is_explained[seen.peer(port)] = true;
  }
  if (is_stopped) return;
  std::vector<std::vector<PortId>> servers = nics_by_server(seen);
  for (std::vector<PortId>& nics : servers) {
    const bool is_described = !nics.empty() && seen.is_in_fabric(nics.front());
    std::erase_if(nics, [&](PortId nic) {
      return !seen.knows_traffic(nic) || !seen.is_comparable(nic) || seen.is_in_fabric(nic) != is_described;
    });
    for (const PortId nic : nics) {
      if (is_explained[nic]) continue;
      if (std::optional<Cause> cause = odd_nic(seen, nic, nics)) causes.push_back(std::move(*cause));
    }
  }
  note_idle_servers(seen, servers, causes);
}

}  // namespace nodrop
