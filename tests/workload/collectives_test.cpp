#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <set>

#include "core/random.hpp"
#include "fabric/network.hpp"
#include "workload/collectives/plan.hpp"

namespace nodrop {
namespace {

using enum CollectiveOp;
using Member = CollectiveGroup::Member;

// Each byte of each member's array is a sum of random words, one for each (member, byte) that went into it. So a
// contribution that is missing, counted twice or in the wrong place shows.
using Array = std::vector<std::uint64_t>;

std::uint64_t symbol(Member member, std::int64_t byte) { return key_of(1, member, byte); }

CollectiveGroup group_of(std::vector<HostId> hosts, std::uint32_t gpus, const CollectiveOptions& options) {
  Network network;
  network.host_count = (std::ranges::max(hosts) / gpus + 1) * gpus;
  network.gpus_per_server = gpus;
  network.nodes.resize(network.host_count);
  return {std::move(hosts), {network, gpus, gpus, false}, options};
}

std::vector<HostId> first_hosts(std::uint32_t count) {
  std::vector<HostId> hosts(count);
  std::iota(hosts.begin(), hosts.end(), 0);
  return hosts;
}

// Carries out every member's plan on such arrays, taking the strands in a random order.
class SymbolicRun {
 public:
  SymbolicRun(const CollectiveGroup& group, const CollectiveCall& call)
      : arrays(group.size(), Array(call.size.count)), heard(group.size()), group_(group), call_(call) {
    for (Member member = 0; member < group.size(); ++member) {
      for (std::int64_t byte = 0; byte < call.size.count; ++byte) arrays[member][byte] = symbol(member, byte);
      heard[member] = 1U << member;
      plans_.push_back(plan_collective(group, member, call));
      for (std::uint32_t strand = 0; strand < plans_.back()->strands; ++strand) strands_.push_back({member, strand});
    }
    inputs_ = arrays;
  }

  // Whether every strand ended and every message was received.
  bool run(Random& random) {
    for (bool moved = true; moved;) {
      moved = false;
      random.shuffle(strands_);
      for (Strand& strand : strands_) moved = step(strand) || moved;
    }
    const auto has_ended = [&](const Strand& s) { return s.awaited.empty() && s.next == plans_[s.member]->rounds; };
    return std::ranges::all_of(strands_, has_ended) &&
           std::ranges::all_of(mail_, [](const auto& box) { return box.second.empty(); });
  }

  std::vector<Array> arrays;
  std::vector<std::uint32_t> heard;  // a bit for each member that is known to have entered

 private:
  struct Strand {
    Member member;
    std::uint32_t index;
    std::int64_t next = 0;
    std::vector<Transfer> awaited;
  };
  struct Letter {
    Array data;
    std::uint32_t heard;
  };
  static constexpr Member switches = no_id;

  bool step(Strand& strand) {
    const CollectivePlan& plan = *plans_[strand.member];
    const std::uint32_t conversation = plan.conversation(strand.index);
    if (!strand.awaited.empty()) {
      return std::erase_if(strand.awaited, [&](const Transfer& t) { return take(strand.member, conversation, t); }) > 0;
    }
    if (strand.next == plan.rounds) return false;
    CollectivePlan::Round round;
    plan.fill(strand.index, strand.next++, round);
    for (const Transfer& transfer : round) {
      if (transfer.kind == Transfer::send) {
        mail_[{strand.member, transfer.peer, conversation}].push_back(letter(strand.member, transfer.data));
        continue;
      }
      if (transfer.kind == Transfer::reduce_in_network) reduce_in_network(strand.member, transfer);
      strand.awaited.push_back(transfer);
    }
    return true;
  }

  // An all-to-all alone does not work in place.
  Letter letter(Member from, const Extent& data) const {
    const auto first = (call_.op == alltoall ? inputs_ : arrays)[from].begin() + data.offset.count;
    return {Array(first, first + data.size.count), heard[from]};
  }

  void reduce_in_network(Member from, const Transfer& transfer) {
    auto& [count, sum] = reductions_[{transfer.peer, reductions_by_[from]++}];
    const Letter own = letter(from, transfer.data);
    if (count++ == 0) sum.data.resize(own.data.size());
    ASSERT_EQ(sum.data.size(), own.data.size());
    for (std::size_t byte = 0; byte < own.data.size(); ++byte) sum.data[byte] += own.data[byte];
    sum.heard |= own.heard;
    if (count < group_.servers.size()) return;
    for (const auto& server : group_.servers) mail_[{switches, server[transfer.peer], 0}].push_back(sum);
  }

  bool take(Member to, std::uint32_t conversation, const Transfer& transfer) {
    auto& box = mail_[{transfer.kind == Transfer::reduce_in_network ? switches : transfer.peer, to, conversation}];
    if (box.empty()) return false;
    const Letter& first = box.front();
    EXPECT_EQ(std::ssize(first.data), transfer.data.size.count);
    std::uint64_t* place = arrays[to].data() + transfer.data.offset.count;
    for (const std::uint64_t word : first.data) {
      *place = word + (transfer.kind == Transfer::combine ? *place : 0);
      ++place;
    }
    heard[to] |= first.heard;
    box.pop_front();
    return true;
  }

  const CollectiveGroup& group_;
  CollectiveCall call_;
  std::vector<Array> inputs_;
  std::vector<std::unique_ptr<CollectivePlan>> plans_;
  std::vector<Strand> strands_;
  std::map<std::tuple<Member, Member, std::uint32_t>, std::deque<Letter>> mail_;
  std::map<Member, int> reductions_by_;
  std::map<std::pair<std::uint32_t, int>, std::pair<std::size_t, Letter>> reductions_;
};

// What the definition of each operation leaves in a byte of a member's array, where it says anything.
std::optional<std::uint64_t> defined(const CollectiveCall& call, std::int64_t count, Member member, std::int64_t byte) {
  const std::int64_t size = call.size.count;
  const Member owner = ((byte + 1) * count - 1) / size;  // block b starts at floor(b size / count)
  const auto sum_below = [&](std::int64_t end) {
    std::uint64_t sum = 0;
    for (Member other = 0; other < end; ++other) sum += symbol(other, byte);
    return std::optional(sum);
  };
  const auto copy_of = [&](Member other) { return std::optional(symbol(other, byte)); };
  switch (call.op) {
    case allreduce: return sum_below(count);
    case reduce_scatter: return owner == member ? sum_below(count) : std::nullopt;
    case reduce: return member == call.root ? sum_below(count) : std::nullopt;
    case scan: return sum_below(member + 1);
    case allgather: return copy_of(owner);
    case gather: return member == call.root ? copy_of(owner) : std::nullopt;
    case broadcast: return copy_of(call.root);
    case scatter: return owner == member ? copy_of(call.root) : std::nullopt;
    case alltoall: return symbol(owner, member * (size / count) + byte % (size / count));
    default: return std::nullopt;
  }
}

void expect_right_result(const CollectiveGroup& group, const CollectiveCall& call, Random& random) {
  SymbolicRun run(group, call);
  ASSERT_TRUE(run.run(random));
  for (Member member = 0; member < group.size(); ++member) {
    if (call.op == barrier || call.op == allreduce) {
      ASSERT_EQ(run.heard[member], (1U << group.size()) - 1);
    }
    for (std::int64_t byte = 0; byte < call.size.count; ++byte) {
      const std::uint64_t found = run.arrays[member][byte];
      if (found != defined(call, group.size(), member, byte).value_or(found))
        FAIL() << "member " << member << ", byte " << byte;
    }
  }
}

TEST(Collectives, EveryAlgorithmLeavesExactlyTheRightContributions) {
  Random random(3);
  for (std::size_t algorithm = 0; algorithm < collective_algorithm_names().size(); ++algorithm) {
    for (std::size_t op = 0; op < collective_op_names().size(); ++op) {
      CollectiveOptions options{static_cast<CollectiveAlgorithm>(algorithm)};
      CollectiveCall call{static_cast<CollectiveOp>(op)};
      if (!can_carry_out(options.algorithm, call.op)) continue;
      for (std::uint32_t count = 1; count <= 17; ++count) {
        // One GPU a server; whole servers and a part of one; and hosts in any order, in servers that are filled
        // unevenly.
        for (const std::uint32_t gpus : {1, 4, 3}) {
          std::vector<HostId> hosts = first_hosts(gpus == 3 ? count + 2 : count);
          if (gpus == 3) random.shuffle(hosts);
          hosts.resize(count);
          options.channels = random.chance(0.5) ? std::optional<int>(1 + random.below(3)) : std::nullopt;
          options.chunk = random.chance(0.5) ? std::optional(Bytes{count < 6 ? 1 : 5}) : std::nullopt;
          const std::int64_t size = random.below(random.chance(0.2) ? 3 : 90);
          call.size = Bytes{call.op == barrier ? 0 : call.op == alltoall ? size / count * count : size};
          call.root = random.below(count);
          SCOPED_TRACE(fmt::format("{} {} of {} bytes, {} ranks, {} a server", collective_algorithm_names()[algorithm],
                                   collective_op_names()[op], call.size.count, count, gpus));
          expect_right_result(group_of(hosts, gpus, options), call, random);
        }
      }
    }
  }
}

// Calls `visit` with every message that a member sends.
template <class Visit>
void for_each_send(const CollectiveGroup& group, Member member, const CollectiveCall& call, Visit visit) {
  const auto plan = plan_collective(group, member, call);
  CollectivePlan::Round round;
  for (std::uint32_t strand = 0; strand < plan->strands; ++strand) {
    for (std::int64_t index = 0; index < plan->rounds; ++index) {
      round.clear();
      plan->fill(strand, index, round);
      EXPECT_LE(round.size(), 256);
      for (const Transfer& transfer : round) {
        if (transfer.kind == Transfer::send) visit(strand, transfer);
      }
    }
  }
}

TEST(Collectives, RingsCrossEachServerOnceAndKeepToTheRails) {
  for (const std::uint32_t servers : {2, 3, 4, 7}) {
    std::vector<HostId> hosts = first_hosts(8 * servers);
    Random(servers).shuffle(hosts);
    const CollectiveGroup group = group_of(hosts, 8, {});
    std::multiset<HostId> senders;
    for (const CollectiveGroup::Ring& ring : group.rings) {
      for (std::size_t place = 0; place < hosts.size(); ++place) {
        const HostId from = hosts[ring.order[place]];
        const HostId to = hosts[ring.order[(place + 1) % hosts.size()]];
        if (from / 8 == to / 8) continue;
        EXPECT_EQ(from % 8, to % 8);
        senders.insert(from);
      }
    }
    EXPECT_EQ(senders, std::multiset<HostId>(hosts.begin(), hosts.end()));  // every NIC carries one ring
  }
}

TEST(Collectives, WithOneGpuInEachServerTheRingIsInTheUsersOrder) {
  EXPECT_THAT(group_of({5, 0, 9, 2}, 1, {}).rings.front().order, ::testing::ElementsAre(0, 1, 2, 3));
}

TEST(Collectives, TheFirstTreeOfFourteenIsNccls) {
  const CollectiveGroup group = group_of(first_hosts(14), 1, {CollectiveAlgorithm::tree});
  const auto children = [&](Member member) {
    std::set<Member> found;
    for_each_send(group, member, {.op = broadcast}, [&](std::uint32_t, const Transfer& t) { found.insert(t.peer); });
    return found;
  };
  EXPECT_THAT(children(0), ::testing::ElementsAre(8));
  EXPECT_THAT(children(8), ::testing::ElementsAre(4, 12));
  EXPECT_THAT(children(4), ::testing::ElementsAre(2, 6));
  EXPECT_THAT(children(12), ::testing::ElementsAre(10, 13));
}

TEST(Collectives, TwoTreesTogetherLoadNoRankWithMoreThanTwiceTheArray) {
  for (std::uint32_t count = 2; count <= 33; ++count) {
    const CollectiveGroup group = group_of(first_hosts(count), 1, {CollectiveAlgorithm::tree});
    for (Member member = 0; member < count; ++member) {
      Bytes sent;
      for_each_send(group, member, {.size = 1000_B}, [&](std::uint32_t, const Transfer& t) { sent += t.data.size; });
      EXPECT_LE(sent.count, 2000) << member << " of " << count;
    }
  }
}

TEST(Collectives, HugeGroupsAndArraysAreSentARoundAtATime) {
  const CollectiveGroup group = group_of(first_hosts(8192), 1, {.algorithm = CollectiveAlgorithm::ring, .chunk = 1_GB});
  for (const auto& [op, passes] : {std::pair{allreduce, 2}, {alltoall, 1}}) {
    Bytes sent;
    for_each_send(group, 77, {.op = op, .size = 8192 * 1_GB},
                  [&](std::uint32_t, const Transfer& t) { sent += t.data.size; });
    EXPECT_EQ(sent, passes * 8191 * 1_GB);
  }
}

TEST(Collectives, AnUnevenAllToAllReturnsWhatItDispatched) {
  const CollectiveGroup group = group_of(first_hosts(3), 1, {.shares = {1, 2, 5}});
  std::map<Member, std::int64_t> sizes;
  const auto note = [&](std::uint32_t, const Transfer& t) { sizes[t.peer] = t.data.size.count; };
  for_each_send(group, 1, {.op = alltoall, .size = 800_B}, note);
  EXPECT_EQ(sizes, (std::map<Member, std::int64_t>{{0, 100}, {2, 500}}));
  for_each_send(group, 1, {.op = alltoall, .returning = true, .size = 800_B}, note);
  EXPECT_EQ(sizes, (std::map<Member, std::int64_t>{{0, 200}, {2, 200}}));
}

TEST(Collectives, AutoTakesTheTreeForSmallArraysOnManyServers) {
  CollectiveGroup group = group_of(first_hosts(256), 8, {});
  group.network = {5_us, 400_Gbps};
  group.next_latency = 5_us;
  group.scale_up = {600_ns, 3000_Gbps};
  EXPECT_EQ(algorithm_for(group, {.size = 1_MB}), CollectiveAlgorithm::tree);
  // Its 500 us on the NICs hide the ring's 294 us of latency.
  EXPECT_EQ(algorithm_for(group, {.size = 200_MB}), CollectiveAlgorithm::ring);
  EXPECT_EQ(algorithm_for(group, {.size = 8_GB}), CollectiveAlgorithm::ring);
  EXPECT_EQ(algorithm_for(group, {.op = alltoall}), CollectiveAlgorithm::pxn);
}

}  // namespace
}  // namespace nodrop
