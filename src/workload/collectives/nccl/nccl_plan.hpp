#pragma once

#include <cstdint>
#include <vector>

#include "workload/collectives/nccl/communicator.hpp"
#include "workload/collectives/nccl/stage.hpp"

namespace nodrop {

// One call as NCCL carries it out. It is a rule, not a list: it makes any member's stages on demand.
class NcclPlan {
 public:
  using Member = CollectiveGroup::Member;

  // What the thread that drives a NIC takes to post a message. It is NCCL's own figure.
  static constexpr Time posting_time = 1_us;

  NcclPlan(const Communicator& owner, const CollectiveCall& order);

  // A member's stages run side by side, one wave after the other. Only point-to-point operations have several waves.
  // In all others a stage's id is its place, and every member has as many.
  std::uint32_t waves(Member self) const;
  std::vector<Stage> stages(Member self, std::uint32_t wave) const;

  bool is_point_to_point() const { return choice.algorithm == NcclAlgorithm::point_to_point; }
  bool is_chain() const { return call.op == CollectiveOp::broadcast || call.op == CollectiveOp::reduce; }
  bool crosses_network(Member a, Member b) const { return group.server_of[a] != group.server_of[b]; }

  // The host whose NIC carries what `sender` sends on a link that crosses the network, and gets the grants for it.
  HostId nic_of(Member sender, const StageLink& link) const {
    return communicator.layout.nic_of(group.hosts[link.relay == no_id ? sender : link.relay]);
  }

  // As the results name it.
  const char* algorithm_name() const;
  std::uint32_t channels_in_use() const { return is_point_to_point() ? communicator.p2p_channels : choice.channels; }

  Time launch_time() const;

  // What the protocol adds to a hop over the network, beyond server.step_latency.
  Time network_delay() const;

  // Which of a connection's queue pairs a channel's first message takes.
  std::uint32_t first_turn(std::uint32_t channel) const {
    return channel / (is_point_to_point() ? 1 : communicator.rails);
  }

  // Otherwise they would be too many, and each message has its own.
  bool keeps_queue_pairs() const;

  const Communicator& communicator;
  const CollectiveGroup& group;
  const CollectiveCall call;
  const NcclChoice choice;

 private:
  std::vector<Stage> ring_stages(Member self) const;
  std::vector<Stage> chain_stages(Member self) const;
  std::vector<Stage> pat_stages(Member self) const;
  std::vector<Stage> tree_stages(Member self) const;
  std::vector<Stage> nvls_stages(Member self) const;
  std::vector<Stage> exchange_stages(Member self, std::uint32_t wave) const;

  Member ring_relay(Member from, Member to) const;
  void join_servers(Member self, Stage& up, Stage& down, Bytes data) const;
  void add_peer(std::vector<Stage>& stages, Member self, Member from, Member to) const;
  std::uint32_t peers_in_wave() const;

  // The member of `from`'s server that is on `to`'s rail, or no_id if there is none or that is `from`.
  Member relay_between(Member from, Member to) const;

  Bytes on_wire(Bytes data) const;
  Bytes share_of(std::uint32_t channel) const;

  // Sets the times of a stage that has its links, and works on `data` in all at this share of a channel's speed.
  void time_stage(Stage& stage, Member self, Bytes data, double share = 1) const;
};

// Throws InputError if two members are on rails that no switch joins, and no member can relay between them.
void refuse_unjoined_rails(const NcclPlan& plan, const Place& place);

}  // namespace nodrop
