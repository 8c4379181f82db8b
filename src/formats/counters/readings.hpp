#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/diagnostic.hpp"
#include "core/ids.hpp"

// What real NICs and switches have counted, in no vendor's words. docs/diagnose.md lists the commands that are read.
namespace nodrop::counters {

// clang-format off
enum class Counter : std::uint8_t {
  // For a priority, a queue or the whole port. Durations are in microseconds.
  bytes_sent, bytes_received, frames_sent, frames_received, pauses_sent, pauses_received, time_pausing, time_paused,
  marked, ingress_drops, pool_drops, egress_drops, wred_drops, watchdog_trips,
  // For the whole port. Link pauses are those of 802.3x.
  link_pauses_sent, link_pauses_received, crc_errors, input_errors, fec_uncorrected, fec_corrected, flaps,
  // A NIC's.
  rdma_bytes_sent, rdma_bytes_received, marks_received, cnps_sent, cnps_handled, cnps_ignored, timeouts,
  out_of_sequence, sequence_errors, storm_events,
  // States, which do not add up over time. Speeds are in Mb/s.
  is_stormed, is_down, has_weak_light, speed,
};
// clang-format on

constexpr std::size_t counter_kinds = static_cast<std::size_t>(Counter::speed) + 1;
constexpr int whole_port = priority_count;  // in place of a priority or a queue

constexpr bool is_state(Counter counter) { return counter >= Counter::is_stormed; }

struct Reading {
  Counter counter{};
  std::uint8_t priority = whole_port;
  int line = 0;
  std::uint32_t output = 0;  // into Snapshot::outputs
  const char* label = "";    // the device's word for it, with # for the priority
  std::uint64_t value = 0;

  std::string name() const;
};

struct PortReadings {
  std::string name;
  std::string rdma_name;   // mlx5_0, where the name is eth0
  std::string module;      // the type of its optic
  bool was_reset = false;  // between two captures, so that it has counted for less time than the others
  // Most counters of a priority are 0. Those have their bit in `shown`, and no reading.
  std::vector<Reading> readings;
  std::array<std::uint16_t, counter_kinds> shown{};

  // A later command's reading replaces an earlier one. Of one command's two names for a counter, the larger holds.
  void put(const Reading& reading);
  void forget(Counter counter);

  PrioritySet priorities_of(Counter counter) const { return {static_cast<std::uint8_t>(mask(counter))}; }
  bool has(Counter counter) const { return mask(counter) != 0; }
  bool has(Counter counter, int priority) const { return (mask(counter) >> priority & 1) != 0; }
  const Reading* find(Counter counter, int priority) const;
  const Reading* largest(Counter counter) const;  // a priority's before the whole port's

  // 0 for what was not shown.
  double at(Counter counter, int priority) const;
  double total(Counter counter) const;

 private:
  std::uint16_t mask(Counter counter) const { return shown[static_cast<std::size_t>(counter)]; }
};

// What NCCL_DEBUG=INFO says of one server. A place without a file is a line that the log does not have.
struct NcclFacts {
  std::set<int> gpus;
  int local_ranks = 0;
  int ranks = 0;
  int nodes = 0;
  std::set<std::string> nics;
  bool is_roce = false;
  int direct_channels = 0;  // over the network, with GPUDirect
  int staged_channels = 0;
  std::optional<int> traffic_class;
  std::string hca_list;
  Place nics_at, sockets_at, staged_at, traffic_class_at, hca_list_at, disabled_at;
};

// The best line of a perftest bandwidth test, for one direction.
struct PerftestResult {
  std::string nic;
  double gbps = 0;
  std::int64_t message_bytes = 0;
  Place place;
};

struct Device {
  std::string name;
  std::string dialect;  // empty for a server
  std::vector<PortReadings> ports;
  std::optional<NcclFacts> nccl;
  std::vector<PerftestResult> perftests;
};

// A log with a table of nccl-tests, which workload/collectives can read.
struct CollectiveTest {
  Place place;
  int ranks = 0;
  std::set<std::string> servers;
};

// All that was captured at one time, or how it grew between two.
struct Snapshot {
  std::vector<Device> devices;
  std::vector<CollectiveTest> collective_tests;
  std::vector<std::string> files;
  std::vector<std::uint32_t> outputs;  // the file of each command's output
  std::vector<Diagnostic> unread;
  bool has_configuration = false;  // a switch's, among the files
  bool is_growth = false;

  bool empty() const { return devices.empty() && collective_tests.empty(); }
  Place place_of(const Reading& reading) const { return {files[outputs[reading.output]], reading.line}; }
};

// A physical port of a switch: no VLAN, LAG, subinterface or management port.
bool is_front_port(std::string_view name);

// The fabric's switches and servers, in lower case. They settle whose a file without a prompt is.
using KnownNames = std::unordered_set<std::string>;

// Files and folders. Throws InputError for a path that does not exist; what cannot be read is listed in `unread`.
Snapshot read_snapshot(const std::vector<std::string>& paths, const KnownNames& known = {});
Snapshot read_snapshot_text(std::string_view text, const std::string& file, const KnownNames& known = {});

// Leaves in `now` what has been counted since `before`. A port that `before` lacks keeps only its states. Returns
// notes on those, and on resets and wraps. Throws InputError if the two have no port in common.
std::vector<Finding> subtract(Snapshot& now, const Snapshot& before);

// One terminal session, with the commands of collect_commands. A server's dialect may be "prometheus".
std::string snapshot_text(const Snapshot& snapshot);

// "host", and the switches' dialects.
std::vector<std::string> device_kinds();

// The read-only commands whose output is read, a line each, after a comment on where to run them.
std::string collect_commands(std::string_view kind);

}  // namespace nodrop::counters
