#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/ids.hpp"
#include "workload/collectives/collective.hpp"
#include "workload/collectives/gpu_layout.hpp"

namespace nodrop {

// What `auto` knows of a kind of link.
struct HopCost {
  Time latency;
  Rate speed = 100_Gbps;
};

// The hosts that call collectives together, laid out once for all of them. A member is a place in `hosts`.
// As in NCCL, a whole scale-up domain counts as one server.
struct CollectiveGroup {
  using Member = std::uint32_t;

  struct Ring {
    std::vector<Member> order;
    std::vector<std::uint32_t> position;  // by member
  };

  // With `relays_rings`, a ring enters and leaves a server by one NIC, which its last GPU reaches by PXN.
  CollectiveGroup(std::vector<HostId> members, const GpuLayout& layout, CollectiveOptions how,
                  bool relays_rings = false);

  std::uint32_t size() const { return hosts.size(); }
  Member member_on(HostId host) const;  // or no_id

  // A path through all of a server's members, from the one at place `start`.
  Member along_path(const std::vector<Member>& server, std::uint32_t start, std::uint32_t step) const;

  std::vector<HostId> hosts;
  CollectiveOptions options;
  // In the order of their first members. The first `rails` of each have a NIC apiece, and those at the same place are
  // on the same rail if they can be. The others follow by GPU.
  std::vector<std::vector<Member>> servers;
  std::vector<std::uint32_t> server_of;  // by member
  std::vector<std::uint32_t> local_of;   // by member: its place in its server
  bool is_mesh;
  std::uint32_t rails = 1;                  // NICs that every server can use at once; 1 for a lone server
  std::uint32_t ports = 1;                  // that every member's NIC has
  std::vector<Ring> rings;                  // one for each rail; in a lone mesh, enough for its links
  std::vector<double> shares_before;        // by member, and one more: running sums of the shares, up to 1
  std::uint32_t first_reduction_group = 0;  // in-network: rail r uses this plus r
  HopCost network, scale_up;                // the first is between the first server and the last
  Time next_latency;                        // the mean from a server to the next
  std::optional<Bytes> cut_threshold;       // the queue in front of a NIC at which DCQCN starts to cut its senders

 private:
  void put_rails_first(const GpuLayout& layout);
  Ring ring_on(std::uint32_t rail, bool is_relayed) const;
  Ring ring_in_mesh(std::uint32_t number) const;
  Ring with_positions(std::vector<Member> order) const;

  std::vector<std::pair<HostId, Member>> by_host_;
};

}  // namespace nodrop
