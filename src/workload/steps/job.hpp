#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "workload/collectives/nccl/communicator.hpp"
#include "workload/server.hpp"
#include "workload/steps/parcel.hpp"
#include "workload/steps/stage_graph.hpp"
#include "workload/steps/step.hpp"
#include "workload/traffic_kind.hpp"

namespace nodrop {

class Ledger;
class Paths;

// A traffic entry whose ranks carry out steps. A kind derives from it and supplies the blocks.
class Job : public Traffic {
 public:
  // Rank r runs on hosts[r]. Throws InputError if there are none or one is repeated.
  Job(const TrafficContext& context, std::vector<HostId> hosts);

  // A rank's blocks, one after the other, and null after the last. Each is asked for when the one before has ended,
  // from any thread, so a long job can make them as it goes. Peers, groups, labels and dependencies must exist.
  virtual std::shared_ptr<const Block> block(Rank rank, std::int64_t index) const = 0;

  // The same number, other than 0, for blocks of one rank that are the same. The rank then asks for only one of them.
  virtual std::uint64_t block_key(Rank /*rank*/, std::int64_t /*index*/) const { return 0; }

  // What a stalled run calls a step.
  virtual std::string step_name(Rank rank, std::int64_t block, std::uint32_t step) const;

  // For Step::collective. The members are distinct ranks, at least one.
  std::uint32_t add_group(const std::vector<Rank>& members, const CollectiveOptions& options = {});

  // The time of a call, with its launch, when the members make it together and have their scale-up interconnect to
  // themselves. Nothing for a group that needs the network. A job may fold such calls into its compute steps.
  std::optional<Time> time_alone(std::uint32_t group, const CollectiveCall& call) const;

  // NCCL's view of a group, or null if the operation is carried out by a bare algorithm.
  const Communicator* communicator(std::uint32_t group, CollectiveOp op) const;

  // Of a call that NCCL carries out. It is worked out once, and lasts as long as the job.
  const LoneCall& lone_call(std::uint32_t group, const CollectiveCall& call) const;

  // The ranks' hosts in order, and then the other GPUs and the front ends of their servers, which may have to relay.
  std::vector<HostId> hosts() const final { return with_relays(hosts_); }
  std::unique_ptr<Application> application(HostId host) const override;
  Activity activity(const std::vector<const Application*>& applications) const override;

  // Means over the ranks: compute_us, exposed_communication_us and, if there are several labels, exposed_LABEL_us for
  // those that communicate.
  void report(const std::vector<const Application*>& applications, Time time, bool finished,
              Value& figures) const override;

  Volume planned() const override;
  bool is_job() const final { return true; }

  // It finds relays by itself, so this names no hosts: only its priorities, which NCCL's variables or a scheduler may
  // set.
  void for_each_demand(const DemandVisitor& visit) const final;

  std::optional<Time> iteration_time(const std::vector<const Application*>& applications) const final;
  std::optional<Forecast> forecast(const std::vector<const Application*>& applications) const final;

  std::uint32_t rank_count() const { return hosts_.size(); }
  HostId host_of(Rank rank) const { return hosts_[rank]; }
  Rank rank_on(HostId host) const;  // or no_id
  const CollectiveGroup& group(std::uint32_t id) const { return groups_[id]; }

  // A NIC hashes each queue pair to one of its ports. This finds a UDP source port that takes a connection out of the
  // given port, and in at the receiver's if the fabric allows: the binding of channels to ports that a collective
  // library makes. It is 0, for any, if there is none.
  std::uint16_t source_port_through(HostId from, HostId to, std::uint32_t port, std::uint32_t lane) const;

  // The host whose NIC carries a message between domains: the sender's own, that of the GPU of its server that is on
  // the receiver's rail (PXN), or its server's front end.
  HostId nic_for(HostId from, const Parcel& parcel) const;
  int queue_pairs_for_send(HostId from, HostId to) const;

  // From one host's NIC to another's, on the idle network.
  Time latency_between(HostId from, HostId to) const;
  Rate payload_speed(HostId nic) const;
  Rate mesh_link_speed() const { return server.scale_up_speed / std::max(layout.domain_gpus - 1, 1U); }
  bool is_paced(HostId from, HostId to) const;

  // For `port`, see source_port_through; no_id leaves it to the NIC.
  bool binds_port(HostId from, std::uint32_t port) const;

  int priority_in(std::int64_t iteration) const;

  const Fabric& fabric;
  const ServerSettings server;
  const std::optional<NcclEnvironment> nccl;  // with a server model
  const GpuLayout layout;
  const Message message;  // what every message starts from

  // Time in which a rank only communicates is charged to the first label here that has a step under way, background
  // steps last. At most 256.
  std::vector<std::string> labels = {"communication"};

  bool counts_transfers = false;    // see Ledger::transfers; for jobs that have few kinds of them
  std::optional<Rate> site_rate;    // the most that a host sends to other sites
  std::uint32_t serving_ranks = 0;  // the last ranks only serve the others, and are left out of the figures

  std::int64_t like_iterations = 0;  // how many it has, if they all do the same

  // Groups inside a server whose calls never overlap, and have its scale-up interconnect to themselves. In the flow
  // engine each of their calls is one step.
  std::set<std::uint32_t> isolated_groups;

 protected:
  std::vector<HostId> with_relays(std::vector<HostId> hosts) const;

 private:
  std::vector<const Ledger*> ledgers_of(const std::vector<const Application*>& applications) const;
  Rate line_speed(HostId host) const;
  void measure_hops(CollectiveGroup& group) const;

  std::uint64_t key_;
  std::string cc_;                      // the entry's own, if any
  std::shared_ptr<const Paths> paths_;  // only if a rank has several ports
  std::vector<int> priorities_;
  std::vector<HostId> hosts_;
  std::unordered_map<HostId, Rank> ranks_;
  std::deque<CollectiveGroup> groups_;
  std::deque<Communicator> communicators_;  // one for each group, or none
  mutable std::mutex times_mutex_;
  mutable std::unordered_map<std::uint64_t, LoneCall> lone_calls_;
};

// A job that is known in full beforehand, such as a trace: a block for each rank. Ranks may share one.
class ListedJob : public Job {
 public:
  using Job::Job;

  std::shared_ptr<const Block> block(Rank rank, std::int64_t index) const override {
    return index < iterations ? blocks[rank] : nullptr;
  }

  std::int64_t iteration_count() const override { return iterations; }

  std::vector<std::shared_ptr<const Block>> blocks;
  std::int64_t iterations = 1;
};

}  // namespace nodrop
