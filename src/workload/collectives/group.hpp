#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/ids.hpp"
#include "workload/collectives/collective.hpp"

namespace nodrop {

struct Network;

// What `auto` knows of a kind of link.
struct HopCost {
  Time latency;
  Rate speed = 100_Gbps;
};

// The hosts that call collectives together, laid out once for all of them. A member is a place in `hosts`.
struct CollectiveGroup {
  using Member = std::uint32_t;

  struct Ring {
    std::vector<Member> order;
    std::vector<std::uint32_t> position;  // by member
  };

  CollectiveGroup(std::vector<HostId> members, const Network& layout, CollectiveOptions how);

  std::uint32_t size() const { return hosts.size(); }
  Member member_on(HostId host) const;  // or no_id

  std::vector<HostId> hosts;
  CollectiveOptions options;
  std::vector<std::vector<Member>> servers;  // in the order of their first members; inside each, by GPU
  std::vector<std::uint32_t> server_of;      // by member
  std::vector<std::uint32_t> local_of;       // by member: its place in its server
  std::uint32_t rails = 1;                   // NICs that every server can use at once; 1 for a lone server
  std::uint32_t ports = 1;                   // that every member's NIC has
  std::vector<Ring> rings;                   // one for each rail
  std::vector<double> shares_before;         // by member, and one more: running sums of the shares, up to 1
  std::uint32_t first_reduction_group = 0;   // in-network: rail r uses this plus r
  HopCost network, scale_up;

 private:
  Ring ring_on(std::uint32_t rail) const;

  std::vector<std::pair<HostId, Member>> by_host_;
};

}  // namespace nodrop
