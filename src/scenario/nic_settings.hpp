#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "scenario/channel.hpp"
#include "scenario/codec.hpp"
#include "scenario/given.hpp"
#include "scenario/multipath_settings.hpp"

namespace nodrop {

class Parameters;

enum class Recovery : std::uint8_t { go_back_n, selective };
enum class Feedback { cnp, ack };
enum class Entropy { queue_pair, flowlet, packet };

// [nic], with the overrides and presets that apply to one host. The congestion controls declare their own tables,
// which stay unread in `given` until the nic folder takes them up.
struct NicSettings {
  std::string model;
  Transport transport = Transport::roce;
  Bytes rdma_mtu{4096};
  Time latency = 500_ns;
  std::optional<Rate> pcie_speed;
  std::string cc = "dcqcn";
  Feedback feedback = Feedback::cnp;
  std::optional<Bytes> window;
  bool window_follows_rate = false;
  Recovery recovery = Recovery::go_back_n;
  Time reorder_wait = 50_us;
  std::optional<Time> nak_repeat;
  Time timeout{67'108'864'000};
  int retries = 7;
  int ack_every = 16;
  bool acks_obey_pause = true;
  int cnp_priority = 6;
  IntegerMap dscp;
  bool vlan = false;
  Entropy entropy = Entropy::queue_pair;
  Bytes flowlet_size = 1_MB;
  Bytes receive_buffer = 512_KB;
  std::optional<PrioritySet> pfc_priorities;
  std::optional<Time> pfc_reaction;
  std::optional<PrioritySet> strict;
  IntegerMap weights;
  UetSettings uet;
  MrcSettings mrc;
  Given given;

  // What the NIC writes into packets of a priority.
  int dscp_of(int priority) const;

  void declare(Parameters& p);
};

// The DSCP that usually stands for a priority: 26 for 3, and otherwise eight times the priority.
constexpr int usual_dscp(int priority) { return priority == 3 ? 26 : 8 * priority; }

// A sender asks for an ACK at least four times in its window, or it would stop and start.
constexpr std::int64_t ack_every_within(std::int64_t window_packets, std::int64_t ack_every) {
  return std::clamp<std::int64_t>(window_packets / 4, 1, ack_every);
}

NicSettings read_nic_settings(const Value& table);

// The members of a [nic] table that NicSettings does not declare and that are tables: [nic.dcqcn] and the like.
Value algorithm_tables(const Value& nic_table);

}  // namespace nodrop
