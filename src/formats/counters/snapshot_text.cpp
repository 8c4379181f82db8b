// Counters as devices print them, cut down to the lines that are read. A dialect leaves out what it does not show.
#include <fmt/core.h>

#include "core/text.hpp"
#include "formats/counters/readings.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

constexpr std::array<int, priority_count> all_priorities = {0, 1, 2, 3, 4, 5, 6, 7};

std::int64_t count_of(const PortReadings& port, Counter counter) {
  return static_cast<std::int64_t>(port.total(counter));
}
std::int64_t count_of(const PortReadings& port, Counter counter, int priority) {
  return static_cast<std::int64_t>(port.at(counter, priority));
}

class DeviceWriter {
 public:
  DeviceWriter(const Device& device, std::string& text) : device_(device), name_(printable(device.name)), text_(text) {}

  void write() {
    const std::string& dialect = device_.dialect;
    if (dialect.empty()) return write_server();
    if (dialect == "prometheus") return write_prometheus();
    if (dialect == "eos") return write_eos();
    if (dialect == "junos") return write_junos();
    if (dialect == "nvue") return write_nvue();
    if (dialect == "nxos") return write_nxos();
    if (dialect == "vrp") return write_vrp();
    write_sonic();
  }

 private:
  // Not a template over the format, so that the many calls compile quickly.
  template <class... Values>
  void line(std::string_view format, const Values&... values) {
    text_ += fmt::vformat(format, fmt::make_format_args(values...));
    text_ += '\n';
  }

  // Calls visit(ethtool's name, value).
  template <class Visit>
  void each_nic_counter(const PortReadings& nic, const Visit& visit) const {
    const auto both = [&](const std::string& name, Counter received, Counter sent, int priority) {
      if (!nic.has(received, priority)) return;
      visit("rx_" + name, count_of(nic, received, priority));
      visit("tx_" + name, count_of(nic, sent, priority));
    };
    both("vport_rdma_unicast_bytes", rdma_bytes_received, rdma_bytes_sent, whole_port);
    visit("rx_crc_errors_phy", count_of(nic, crc_errors));
    visit("rx_discards_phy", count_of(nic, ingress_drops));
    visit("link_down_events_phy", count_of(nic, flaps));
    for (const int p : all_priorities) {
      both(fmt::format("prio{}_bytes", p), bytes_received, bytes_sent, p);
      both(fmt::format("prio{}_packets", p), frames_received, frames_sent, p);
      both(fmt::format("prio{}_pause", p), pauses_received, pauses_sent, p);
      both(fmt::format("prio{}_pause_duration", p), time_paused, time_pausing, p);
    }
  }

  void write_server() {
    line("root@{}:~# rdma link", name_);
    for (const PortReadings& nic : device_.ports) {
      line("link {}/1 state {} netdev {}", nic.rdma_name,
           nic.total(is_down) > 0 ? "DOWN physical_state DISABLED" : "ACTIVE physical_state LINK_UP", nic.name);
    }
    line("root@{}:~# rdma statistic show", name_);
    for (const PortReadings& nic : device_.ports) {
      line(
          "link {}/1 out_of_sequence {} local_ack_timeout_err {} rp_cnp_handled {} np_ecn_marked_roce_packets {} "
          "np_cnp_sent {}",
          nic.rdma_name, count_of(nic, out_of_sequence), count_of(nic, timeouts), count_of(nic, cnps_handled),
          count_of(nic, marks_received), count_of(nic, cnps_sent));
    }
    for (const PortReadings& nic : device_.ports) {
      line("root@{0}:~# ethtool {1}\nSettings for {1}:\n\tSpeed: {2}Mb/s\n\tLink detected: {3}", name_, nic.name,
           count_of(nic, speed), nic.total(is_down) > 0 ? "no" : "yes");
      line("root@{}:~# ethtool -S {}\nNIC statistics:", name_, nic.name);
      each_nic_counter(nic, [&](const std::string& name, std::int64_t value) { line("     {}: {}", name, value); });
    }
  }

  // With one name for a NIC and its RDMA device, since node_exporter does not say which belong together.
  void write_prometheus() {
    line("root@{}:~# curl -s localhost:9100/metrics", name_);
    for (const PortReadings& nic : device_.ports) {
      const auto sample = [&](const std::string& name, std::int64_t value) {
        line("node_{}{{device=\"{}\"}} {}", name, nic.name, value);
      };
      each_nic_counter(nic, [&](const std::string& name, std::int64_t value) {
        const char* spelt = name[0] == 'r' ? "received" : name[0] == 't' ? "transmitted" : "";
        sample(fmt::format("ethtool_{}{}", spelt, name.substr(*spelt == 0 ? 0 : 2)), value);
      });
      sample("infiniband_out_of_sequence_packets_received_total", count_of(nic, out_of_sequence));
      sample("infiniband_local_ack_timeout_errors_total", count_of(nic, timeouts));
      sample("infiniband_rp_cnp_packets_handled_total", count_of(nic, cnps_handled));
      sample("infiniband_np_ecn_marked_roce_packets_received_total", count_of(nic, marks_received));
      sample("infiniband_np_cnp_packets_sent_total", count_of(nic, cnps_sent));
      sample("network_speed_bytes", count_of(nic, speed) * 125'000);
    }
  }

  void sonic_table_by_priority(const char* head, const char* column, Counter counter) {
    text_ += fmt::format("{:>12}", head);
    for (int p = 0; p < priority_count; ++p) text_ += fmt::format("{:>8}{}", column, p);
    for (const PortReadings& port : device_.ports) {
      text_ += fmt::format("\n{:>12}", port.name);
      for (int p = 0; p < priority_count; ++p) text_ += fmt::format(" {:>8}", with_commas(count_of(port, counter, p)));
    }
    text_ += '\n';
  }

  void write_sonic() {
    line("admin@{}:~$ show interfaces status\n   Interface  Lanes  Speed  Oper", name_);
    for (const PortReadings& port : device_.ports)
      line("{:>12}    N/A {:>5}G  {:>4}", port.name, port.total(speed) / 1000, port.total(is_down) > 0 ? "down" : "up");
    const char* counters = "{:>12} {:>14} {:>8} {:>8} {:>14} {:>8}";
    line("admin@{}:~$ show interfaces counters", name_);
    line(counters, "IFACE", "RX_OK", "RX_ERR", "RX_DRP", "TX_OK", "TX_DRP");
    for (const PortReadings& port : device_.ports) {
      line(counters, port.name, with_commas(count_of(port, frames_received)), count_of(port, crc_errors),
           count_of(port, ingress_drops), with_commas(count_of(port, frames_sent)), count_of(port, egress_drops));
    }
    line("admin@{}:~$ show pfc counters", name_);
    sonic_table_by_priority("Port Rx", "PFC", pauses_received);
    sonic_table_by_priority("Port Tx", "PFC", pauses_sent);
    line("admin@{}:~$ show pfcwd stats\n         QUEUE       STATUS  STORM DETECTED/RESTORED", name_);
    each_queue([&](const PortReadings& port, int q) {
      if (const std::int64_t trips = count_of(port, watchdog_trips, q); trips > 0)
        line("{0:>12}:{1}  operational  {2:>21}/{2}", port.name, q, trips);
    });
    line("admin@{}:~$ show queue counters\n        Port  TxQ  Counter/pkts   Counter/bytes  Drop/pkts", name_);
    each_queue([&](const PortReadings& port, int q) {
      line("{:>12}  UC{} {:>13} {:>15} {:>10}", port.name, q, count_of(port, frames_sent, q),
           count_of(port, bytes_sent, q), count_of(port, egress_drops, q));
    });
    line("admin@{}:~$ show queue wredcounters\n        Port  TxQ  EcnMarked/pkts", name_);
    each_queue(
        [&](const PortReadings& port, int q) { line("{:>12}  UC{} {:>15}", port.name, q, count_of(port, marked, q)); });
    line("admin@{}:~$ show priority-group drop counters\nIngress PG dropped packets:", name_);
    sonic_table_by_priority("Port", "PG", ingress_drops);
  }

  // `own(port)` is the JSON of one port.
  template <class Own>
  void eos_json(const char* command, const char* opening, const char* closing, const Own& own) {
    line("{}#{} | json\n{}", name_, command, opening);
    for (const PortReadings& port : device_.ports)
      line("  \"{}\": {}{}", port.name, own(port), &port == &device_.ports.back() ? "" : ",");
    line("{}", closing);
  }

  void write_eos() {
    line("{}#show interfaces", name_);
    for (const PortReadings& port : device_.ports) {
      line(
          "{0} is {1}, line protocol is {1}\n  Ethernet MTU 9214 bytes , BW {2} kbit\n"
          "  {3} link status changes since last clear\n     {4} packets input, {5} bytes\n"
          "     {6} input errors, {6} CRC, 0 alignment, 0 symbol, {7} input discards\n"
          "     {8} packets output, {9} bytes\n     0 late collision, 0 deferred, {10} output discards",
          port.name, port.total(is_down) > 0 ? "down" : "up", 1000 * count_of(port, speed), 2 * count_of(port, flaps),
          count_of(port, frames_received), count_of(port, bytes_received), count_of(port, crc_errors),
          count_of(port, ingress_drops), count_of(port, frames_sent), count_of(port, bytes_sent),
          count_of(port, egress_drops));
    }
    eos_json("show priority-flow-control counters", R"({"interfaceCounters": {)", "}}", [](const PortReadings& port) {
      return fmt::format(R"({{"rxFrames": {}, "txFrames": {}}})", count_of(port, pauses_received),
                         count_of(port, pauses_sent));
    });
    std::vector<std::string> queues;
    eos_json("show interfaces counters queue detail", R"({"egressQueueCounters": {"interfaces": {)", "}}}",
             [&](const PortReadings& port) {
               queues.clear();
               for (const int q : all_priorities) {
                 queues.push_back(fmt::format(
                     R"("TC{}": {{"dropPrecedences": {{"DP0": {{"enqueuedBytes": {}, "droppedPackets": {}}}}}}})", q,
                     count_of(port, bytes_sent, q), count_of(port, egress_drops, q)));
               }
               return R"({"ucastQueues": {"trafficClasses": {)" + join(queues, ", ") + "}}}";
             });
    eos_json("show qos interfaces ecn counters queue", R"({"intfQueueCounters": {)", "}}",
             [&](const PortReadings& port) {
               queues.clear();
               for (const int q : all_priorities)
                 queues.push_back(fmt::format(R"("{}": "{}")", q, count_of(port, marked, q)));
               return R"({"queueCounters": {)" + join(queues, ", ") + "}}";
             });
  }

  void write_nxos() {
    line("{}# show interface", name_);
    for (const PortReadings& port : device_.ports) {
      line(
          "{} is {}\n  MTU 9216 bytes, BW {} Kbit, DLY 10 usec\n  {} interface resets\n  RX\n"
          "    {} input packets  {} bytes\n    0 runts  0 giants  {} CRC  0 no buffer\n  TX\n"
          "    {} output packets  {} bytes",
          port.name, port.total(is_down) > 0 ? "down" : "up", 1000 * count_of(port, speed), count_of(port, flaps),
          count_of(port, frames_received), count_of(port, bytes_received), count_of(port, crc_errors),
          count_of(port, frames_sent), count_of(port, bytes_sent));
    }
    line("{}# show interface priority-flow-control\nPort               Mode Oper(VL bmap)  RxPPP      TxPPP", name_);
    for (const PortReadings& port : device_.ports)
      line("{:<18} On   On  (8)       {:<10} {}", port.name, count_of(port, pauses_received),
           count_of(port, pauses_sent));
    line("{}# show queuing", name_);
    for (const PortReadings& port : device_.ports) {
      line("Egress Queuing for {} [System]", port.name);
      for (const int q : all_priorities) {
        const char* row = "| {:>25} | {:>14}|              0|";
        line("|                        QOS GROUP {}                        |", q);
        line(row, "Tx Pkts", count_of(port, frames_sent, q));
        line(row, "Tx Byts", count_of(port, bytes_sent, q));
        line(row, "WRED/AFD & Tail Drop Pkts", count_of(port, egress_drops, q));
        line(row, "ECN Pkts", count_of(port, marked, q));
      }
      line("Ingress MMU Drop Pkts {:>20}", count_of(port, ingress_drops));
    }
    line("{}# show queuing pfc-queue detail", name_);
    for (const PortReadings& port : device_.ports) {
      line("{} Interface PFC watchdog: [Enabled]", port.name);
      for (const int q : all_priorities) {
        if (port.has(watchdog_trips, q))
          line("| QOS GROUP {0} [Active] PFC [YES] PFC-COS [{0}]\n| {1:>30}|{2:>20}|", q, "Shutdown",
               count_of(port, watchdog_trips, q));
      }
    }
  }

  void write_nvue() {
    for (const PortReadings& port : device_.ports) {
      line("cumulus@{}:mgmt:~$ nv show interface {} counters qos", name_, port.name);
      line("    priority-group  rx-frames  rx-buffer-discards");
      for (const int p : all_priorities)
        line("    {:<15} {:<10} {} Bytes", p, count_of(port, frames_received, p), count_of(port, ingress_drops, p));
      line("    traffic-class  tx-frames  tx-uc-buffer-discards");
      for (const int p : all_priorities)
        line("    {:<14} {:<10} {} Bytes", p, count_of(port, frames_sent, p), count_of(port, egress_drops, p));
      line("    switch-priority  rx-pause-frames  tx-pause-frames");
      for (const int p : all_priorities)
        line("    {:<16} {:<16} {}", p, count_of(port, pauses_received, p), count_of(port, pauses_sent, p));
      line("    Counter             Receive  Transmit\n    ecn-marked-packets  n/a      {}", count_of(port, marked));
      line(
          "cumulus@{}:mgmt:~$ nv show interface {} counters errors\nCounter     Receive  Transmit\nFCS Errors  {:<8} "
          "n/a",
          name_, port.name, count_of(port, crc_errors));
      line("cumulus@{}:mgmt:~$ nv show interface {} qos pfc-watchdog\n    traffic-class  status    deadlock-count",
           name_, port.name);
      for (const int p : all_priorities) line("    {:<14} OK        {}", p, count_of(port, watchdog_trips, p));
      line("cumulus@{0}:mgmt:~$ ethtool {1}\nSettings for {1}:\n\tSpeed: {2}Mb/s\n\tLink detected: {3}", name_,
           port.name, count_of(port, speed), port.total(is_down) > 0 ? "no" : "yes");
    }
  }

  void write_vrp() {
    line("<{}> display interface", name_);
    for (const PortReadings& port : device_.ports) {
      line(
          "{} current state : {}\nSpeed : {},  Loopback: NONE\nInput:  {} packets, {} bytes\n"
          "  Discard: {},  Pause: 0\n  CRC: {},  Giants: 0\nOutput:  {} packets, {} bytes",
          port.name, port.total(is_down) > 0 ? "DOWN" : "UP", count_of(port, speed), count_of(port, frames_received),
          count_of(port, bytes_received), count_of(port, ingress_drops), count_of(port, crc_errors),
          count_of(port, frames_sent), count_of(port, bytes_sent));
    }
    line(
        "<{}> display dcb pfc\nInterface      Queue    Received(Frames)     ReceivedRate(pps)  DeadlockNum\n"
        "                     Transmitted(Frames)  TransmittedRate(pps)  RecoveryNum",
        name_);
    each_queue([&](const PortReadings& port, int q) {
      if (!port.has(pauses_sent, q)) return;
      line("{0:<14} {1:>5} {2:>19} {3:>21} {4:>12}\n{5:>40} {3:>21} {4:>12}", port.name, q,
           count_of(port, pauses_received, q), 0, count_of(port, watchdog_trips, q), count_of(port, pauses_sent, q));
    });
    line("<{}> display qos queue statistics slot 1", name_);
    for (const PortReadings& port : device_.ports) {
      line(
          " Queue statistics info: interface {}\n Queue   CIR/PIR         Passed  Pass Rate    Dropped  Drop Rate  "
          "Drop Time",
          port.name);
      for (const int q : all_priorities) {
        line("{0:>6} {1:>9} {2:>14} {1:>10} {3:>10} {1:>10}          -\n{4:>16} {5:>14} {1:>10} {6:>10} {1:>10}", q, 0,
             count_of(port, frames_sent, q), count_of(port, egress_drops, q), 1000 * count_of(port, speed),
             count_of(port, bytes_sent, q), "-");
      }
    }
    for (const PortReadings& port : device_.ports) {
      line("<{0}> display qos ecn statistics interface {1}\nInterface          ECN-marked packets\n{1:<18} {2:>18}",
           name_, port.name, count_of(port, marked));
    }
  }

  void write_junos() {
    const auto head = [&](const PortReadings& port) {
      line("Physical interface: {}, Enabled, Physical link is {}", port.name, port.total(is_down) > 0 ? "Down" : "Up");
    };
    line("admin@{}> show interfaces extensive", name_);
    for (const PortReadings& port : device_.ports) {
      head(port);
      line(
          "  Link-level type: Ethernet, MTU: 9216, Speed: {}Gbps\n  Input errors:\n"
          "    Errors: {}, Drops: 0, Resource errors: {}\n  Output errors:\n    Carrier transitions: {}, Drops: {}\n"
          "  MAC statistics:                      Receive         Transmit\n    Total octets {:>29} {:>16}\n"
          "    CRC/Align errors {:>25} {:>16}\n  MAC Priority Flow Control Statistics:",
          port.total(speed) / 1000, count_of(port, crc_errors), count_of(port, ingress_drops),
          2 * count_of(port, flaps), count_of(port, egress_drops), count_of(port, bytes_received),
          count_of(port, bytes_sent), count_of(port, crc_errors), 0);
      for (const int p : all_priorities)
        line("    Priority :  {} {:>28} {:>16}", p, count_of(port, pauses_received, p), count_of(port, pauses_sent, p));
    }
    line("admin@{}> show interfaces queue", name_);
    for (const PortReadings& port : device_.ports) {
      head(port);
      for (const int q : all_priorities) {
        line(
            "Queue: {0}, Forwarding classes: class{0}\n  Transmitted:\n    Packets              : {1:>20}\n"
            "    Bytes                : {2:>20}\n    Tail-dropped packets : {3:>20}\n    ECN-CE packets       : "
            "{4:>20}",
            q, count_of(port, frames_sent, q), count_of(port, bytes_sent, q), count_of(port, egress_drops, q),
            count_of(port, marked, q));
      }
    }
  }

  template <class Visit>
  void each_queue(const Visit& visit) {
    for (const PortReadings& port : device_.ports) {
      for (const int queue : all_priorities) visit(port, queue);
    }
  }

  const Device& device_;
  const std::string name_;
  std::string& text_;
};

}  // namespace

std::string snapshot_text(const Snapshot& snapshot) {
  std::string text;
  for (const Device& device : snapshot.devices) DeviceWriter(device, text).write();
  return text;
}

}  // namespace nodrop::counters
