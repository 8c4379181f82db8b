#include "run/diagnosis/observed.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/profile.hpp"
#include "formats/config/names.hpp"
#include "model/model.hpp"
#include "run/diagnosis/device_names.hpp"

namespace nodrop {
namespace {

using counters::Device;

constexpr double full_frame = 4096;
constexpr Rate speed_if_unknown = 400_Gbps;  // only links of unknown speed are compared by it

// Loopbacks, bridges and management ports have none of these.
bool may_carry_roce(const PortReadings& nic) {
  return std::ranges::any_of(
      std::array{Counter::bytes_sent, Counter::bytes_received, Counter::pauses_sent, Counter::pauses_received,
                 Counter::crc_errors, Counter::rdma_bytes_sent, Counter::cnps_sent, Counter::timeouts,
                 Counter::out_of_sequence, Counter::marks_received, Counter::cnps_handled, Counter::ingress_drops},
      [&](Counter counter) { return nic.has(counter); });
}

// Higher for the NIC that is likelier to be a server's one link to the fabric.
std::tuple<double, double, double> roce_traffic(const PortReadings* nic) {
  const double all = nic->total(Counter::bytes_sent);
  return {nic->total(Counter::rdma_bytes_sent), all - nic->at(Counter::bytes_sent, 0), all};
}

std::int64_t whole_number(double count) { return static_cast<std::int64_t>(std::min(count, 9e18)); }

}  // namespace

std::string count_text(double count, std::string_view noun, std::string_view plural) {
  return counted(whole_number(count), noun, plural);
}

std::string size_text(double bytes) { return rounded_text(Bytes{whole_number(bytes)}); }

Observed::Observed(const counters::Snapshot& captured, const Model* description)
    : snapshot(captured), model(description), fabric(description == nullptr ? nullptr : &description->fabric) {
  std::unordered_map<std::string, NodeId> switches;
  if (fabric != nullptr) {
    ends_.resize(fabric->ports.size());
    for (const PortId port : ports()) {
      const Port& own = fabric->ports[port];
      ends_[port] = {.peer = own.peer == no_id ? port : own.peer, .is_nic = fabric->is_host(own.node)};
    }
    for (const NodeId node : fabric->switches()) switches[lower(configs::clean_name(fabric->nodes[node].name))] = node;
    for (HostId host = 0; host < fabric->host_count; ++host) {
      const std::size_t id =
          server_ids_.try_emplace(lower(nic_name(*fabric, host).server), servers_.size()).first->second;
      servers_.resize(std::max(servers_.size(), id + 1));
      for (const PortId port : fabric->ports_of(host)) servers_[id].push_back(port);
    }
  }
  for (const Device& device : snapshot.devices) {
    if (const auto node = switches.find(lower(device.name)); node != switches.end()) {
      match_switch(device, node->second);
    } else if (device.dialect.empty()) {
      const std::size_t id = server_ids_.try_emplace(lower(device.name), servers_.size()).first->second;
      servers_.resize(std::max(servers_.size(), id + 1));
      match_server(device, servers_[id]);
    } else {
      for (const PortReadings& port : device.ports) add_outsider(device, port);
    }
  }
  add_up();
}

void Observed::attach(PortId port, const Device& device, const PortReadings& readings) {
  ends_[port].readings = &readings;
  ends_[port].device = &device;
}

PortId Observed::add_outsider(const Device& device, const PortReadings& readings) {
  const auto port = static_cast<PortId>(ends_.size());
  ends_.push_back({&readings, &device, port + 1, device.dialect.empty()});
  ends_.push_back({.peer = port});
  return port;
}

// A generated fabric's ports have no names, so they are tried under each dialect's.
void Observed::match_switch(const Device& device, NodeId node) {
  std::vector<std::string> dialects = counters::device_kinds();
  dialects.front() = device.dialect;
  std::vector<PortId> best(device.ports.size(), no_id);
  for (const std::string& dialect : dialects) {
    std::unordered_map<std::string, PortId> by_key;
    for (const PortId port : fabric->ports_of(node))
      by_key[configs::port_key(switch_port_name(*fabric, port, dialect))] = port;
    std::vector<PortId> matched;
    matched.reserve(best.size());
    for (const PortReadings& port : device.ports) {
      const auto found = by_key.find(configs::port_key(port.name));
      matched.push_back(found == by_key.end() ? no_id : found->second);
    }
    if (std::ranges::count(matched, no_id) < std::ranges::count(best, no_id)) best = matched;
    const std::size_t found = best.size() - std::ranges::count(best, no_id);
    if (found == std::min(best.size(), by_key.size())) break;
  }
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (best[i] != no_id && peer(best[i]) != best[i]) {
      attach(best[i], device, device.ports[i]);
    } else if (!device.dialect.empty()) {
      add_outsider(device, device.ports[i]);
    }
  }
}

void Observed::match_server(const Device& device, std::vector<PortId>& nics) {
  std::vector<const PortReadings*> left;
  for (const PortReadings& nic : device.ports) {
    if (may_carry_roce(nic)) left.push_back(&nic);
  }
  std::vector<PortId> nameless;
  for (const PortId port : nics) {
    const NodeId host = fabric->ports[port].node;
    const bool has_own_name = fabric->ports[port].name != no_id;
    const std::string name = lower(has_own_name ? fabric->port_name(port) : nic_name(*fabric, host).nic);
    const auto found = std::ranges::find_if(left, [&](const PortReadings* nic) {
      return !name.empty() && (lower(nic->name) == name || lower(nic->rdma_name) == name);
    });
    if (found != left.end()) {
      attach(port, device, **found);
      left.erase(found);
    } else if (nic_name(*fabric, host).nic.empty()) {
      nameless.push_back(port);
    }
  }
  std::ranges::stable_sort(left, std::greater{}, roce_traffic);
  const std::size_t paired = std::min(nameless.size(), left.size());
  std::sort(left.begin(), left.begin() + static_cast<std::ptrdiff_t>(paired),
            [](const PortReadings* a, const PortReadings* b) { return configs::naturally_before(a->name, b->name); });
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (i < paired) {
      attach(nameless[i], device, *left[i]);
    } else {
      nics.push_back(add_outsider(device, *left[i]));
    }
  }
}

// Its own counters come before its peer's, so that a switch's uplinks are measured alike.
std::optional<std::pair<PortId, Counter>> Observed::traffic_counter(PortId port) const {
  const PortId far = peer(port);
  const std::array<std::pair<PortId, Counter>, 7> choices = {
      {{port, Counter::bytes_sent},
       {is_nic(far) ? far : port, is_nic(far) ? Counter::bytes_received : Counter::bytes_sent},
       {port, Counter::rdma_bytes_sent},
       {port, Counter::frames_sent},
       {far, Counter::bytes_received},
       {far, Counter::rdma_bytes_received},
       {far, Counter::frames_received}}};
  for (const auto& choice : choices) {
    if (at(choice.first).has(choice.second)) return choice;
  }
  return std::nullopt;
}

void Observed::add_up() {
  std::vector<double> received;
  std::vector<bool> live = fabric == nullptr ? std::vector<bool>{} : live_ports(*fabric);
  bool has_new_failure = false;
  for (const PortId port : ports()) {
    End& end = ends_[port];
    const PortReadings &own = at(port), &far = at(end.peer);
    if (const auto counter = traffic_counter(port)) {
      const bool is_frames = counter->second == Counter::frames_sent || counter->second == Counter::frames_received;
      end.bytes = at(counter->first).total(counter->second) * (is_frames ? full_frame : 1);
    }
    end.pauses = std::max({own.total(Counter::pauses_received), own.total(Counter::link_pauses_received),
                           far.total(Counter::pauses_sent), far.total(Counter::link_pauses_sent)});
    if (is_comparable(port)) {
      most_bytes_ = std::max(most_bytes_, end.bytes);
      most_busy_ = std::max(most_busy_, end.bytes / gbps(speed(port).value_or(speed_if_unknown)));
      if (end.is_nic) most_nic_bytes_ = std::max(most_nic_bytes_, end.bytes);
      if (is_nic(end.peer)) received.push_back(end.bytes);
    }
    if (is_in_fabric(port) && live[port] && is_down(port)) {
      live[port] = false;
      has_new_failure = true;
    }
  }
  const double most_received = received.empty() ? 0 : std::ranges::max(received);
  std::erase_if(received, [&](double each) { return each <= most_received / 1000; });
  usual_nic_bytes_ = median(received);
  if (has_new_failure) rerouted_.emplace(*fabric, fabric->routing.mode, live);
}

std::string Observed::label(PortId port) const {
  if (is_far_end(port)) return "the far end of " + label(peer(port));
  if (!is_in_fabric(port)) return device(port)->name + (is_nic(port) ? '.' : ':') + at(port).name;
  const Node& node = fabric->nodes[fabric->ports[port].node];
  if (is_nic(port)) return node.port_count == 1 ? node.name : fabric->port_label(port);
  return fabric->port_label(port);
}

std::string Observed::link(PortId port) const {
  if (!is_in_fabric(port)) return label(is_far_end(port) ? peer(port) : port);
  return label(port) + " to " + label(peer(port));
}

double Observed::frames(PortId port) const {
  const double counted = std::max(at(port).total(Counter::frames_sent), at(peer(port)).total(Counter::frames_received));
  return std::max(counted, bytes(port) / full_frame);
}

std::optional<double> Observed::paused_us(PortId port) const {
  const PortReadings &own = at(port), &far = at(peer(port));
  if (!own.has(Counter::time_paused) && !far.has(Counter::time_pausing)) return std::nullopt;
  const double time = std::max(own.total(Counter::time_paused), far.total(Counter::time_pausing));
  if (time == 0 && pauses(port) >= 100) return std::nullopt;  // bnxt_en shows 0 for what its firmware does not count
  return time;
}

double Observed::use(PortId port) const {
  return most_busy_ > 0 ? bytes(port) / gbps(speed(port).value_or(speed_if_unknown)) / most_busy_ : 0;
}

std::optional<Rate> Observed::shown_speed(PortId port) const {
  for (const PortId end : {port, peer(port)}) {
    if (at(end).has(Counter::speed)) return std::llround(at(end).total(Counter::speed)) * 1_Mbps;
  }
  return std::nullopt;
}

std::optional<Rate> Observed::speed(PortId port) const {
  const std::optional<Rate> shown = shown_speed(port);
  return shown || !is_in_fabric(port) ? shown : fabric->ports[port].speed;
}

// mlx5 shows pause counters only for the priorities that have PFC. Failing that, only 0 is taken to be lossy.
PrioritySet Observed::lossless(PortId port) const {
  if (is_in_fabric(port)) return fabric->profile(is_nic(port) ? peer(port) : port).lossless;
  const PortReadings& own = at(port);
  const PrioritySet shown = own.priorities_of(Counter::pauses_received);
  if (is_nic(port) && !shown.empty() && shown != PrioritySet::all()) return shown;
  PrioritySet priorities = PrioritySet::all();
  if (own.at(Counter::pauses_received, 0) + own.at(Counter::pauses_sent, 0) + own.total(Counter::link_pauses_received) +
          own.total(Counter::link_pauses_sent) ==
      0)
    priorities.remove(0);
  return priorities;
}

// Junos often keeps a lossless priority in a queue of another number.
bool Observed::is_lossless_queue(PortId port, int queue) const {
  const PrioritySet priorities = lossless(port);
  return priorities.has(queue) ||
         (queue != 0 && !priorities.empty() && is_captured(port) && device(port)->dialect == "junos");
}

// NVUE numbers its groups in its own way: 0 has the lossy priorities, and 7 the control traffic.
bool Observed::is_lossless_group(PortId port, int group) const {
  const PrioritySet priorities = lossless(port);
  return priorities.has(group) ||
         (group > 0 && group < 6 && !priorities.empty() && is_captured(port) && device(port)->dialect == "nvue");
}

std::vector<PortId> Observed::nics_of(const Device& server) const {
  const auto found = server_ids_.find(lower(server.name));
  return found == server_ids_.end() ? std::vector<PortId>{} : servers_[found->second];
}

bool Observed::is_missing(NodeId node) const {
  for (const PortId port : fabric->ports_of(node)) {
    if (is_captured(port)) return false;
  }
  return true;
}

void Observed::cite(Cause& cause, PortId port, const counters::Reading* reading) const {
  if (reading == nullptr) return;
  const auto value = static_cast<double>(reading->value);
  const bool is_flag = counters::is_state(reading->counter) && reading->counter != Counter::speed;
  if (is_flag && value == 0) return;
  const Place place = snapshot.place_of(*reading);
  Evidence evidence{label(port), reading->name(), with_commas(whole_number(value)), place};
  if (is_flag)
    evidence.value = reading->counter == Counter::is_stormed ? "stormed"
                     : reading->counter == Counter::is_down  ? "down"
                                                             : "low";
  if (reading->counter == Counter::speed) evidence.value = to_text(whole_number(value) * 1_Mbps);
  const auto is_same = [&](const Evidence& other) {
    return other.port == evidence.port && other.counter == evidence.counter;
  };
  if (std::ranges::none_of(cause.evidence, is_same)) cause.evidence.push_back(std::move(evidence));
}

void Observed::cite(Cause& cause, PortId port, Counter counter) const { cite(cause, port, at(port).largest(counter)); }

void Observed::cite(Cause& cause, PortId port, Counter counter, int priority) const {
  cite(cause, port, at(port).find(counter, priority));
}

void Observed::cite_traffic(Cause& cause, PortId port) const {
  if (const auto counter = traffic_counter(port)) cite(cause, counter->first, counter->second);
}

void Observed::cite_pauses(Cause& cause, PortId paused) const {
  const std::array<std::pair<PortId, Counter>, 6> all = {{{peer(paused), Counter::pauses_sent},
                                                          {peer(paused), Counter::link_pauses_sent},
                                                          {peer(paused), Counter::time_pausing},
                                                          {paused, Counter::pauses_received},
                                                          {paused, Counter::link_pauses_received},
                                                          {paused, Counter::time_paused}}};
  for (const auto& [port, counter] : all) {
    if (at(port).total(counter) > 0) cite(cause, port, counter);
  }
}

}  // namespace nodrop
