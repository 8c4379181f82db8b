#include "flow/phase_plan.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "core/sorted_set.hpp"
#include "transport/cc/algorithms.hpp"

namespace nodrop {
namespace {

// Works out what ties and latencies do to the edges of a pipeline.
class Pipeline {
 public:
  Pipeline(const Pattern& pattern, PhasePlan& plan) : edges_(pattern.edges), plan_(plan), facts_(edges_.size()) {}

  void tie(const Fluid& fluid) {
    PhasePlan& plan = plan_;
    std::map<LinkId, double> on_nic;
    for (std::uint32_t id = 0; id < plan.parts.size(); ++id) {
      const PhasePlan::Part& part = plan.parts[id];
      const Flow& flow = fluid.flows[part.flow];
      Facts& facts = facts_[part.edge];
      facts.parts.push_back(id);
      const double chunk = part.size / static_cast<double>(part.work.messages);
      facts.sending += time_of_ps(chunk / flow.line);
      facts.latency = std::max(facts.latency, fluid.latency(flow, chunk));
      facts.ack = std::max(facts.ack, flow.way.ack_time);
      on_nic[flow.way.hops.front().link] += part.size;
    }
    find_chains(plan.least_time);
    find_fill_times();
    plan.has_bursts = (!plan.chains.empty() || (is_exchange() && !is_balanced(fluid))) && has_bursts(fluid);
    for (PhasePlan::Part& part : plan.parts) {
      const Flow& flow = fluid.flows[part.flow];
      const Time sending = time_of_ps(std::max(on_nic[flow.way.hops.front().link] / flow.line, part.size / part.limit));
      part.idle_time = std::max(fluid.idle_time(flow, part.size), sending);
      part.after = facts_[part.edge].fill + edges_[part.edge].after;
    }
  }

 private:
  struct Facts {
    std::vector<std::uint32_t> parts;
    Time sending, latency, ack;  // of one message
    Time fill;                   // until its first byte can leave
    std::uint32_t root = no_id;
  };

  // In a gather even flows overload the root too, and are marked as its chunks would be.
  bool is_exchange() const {
    return !edges_.empty() &&
           std::ranges::find(edges_, edges_.front().message.to, &Pattern::Edge::from) != edges_.end();
  }

  // If no link has more to carry than any NIC, an exchange's rounds keep its chunks apart.
  bool is_balanced(const Fluid& fluid) const {
    std::map<LinkId, double> busy_ps;
    for (const PhasePlan::Part& part : plan_.parts) {
      for (const Hop& hop : fluid.flows[part.flow].hops())
        busy_ps[hop.link] += part.size / fluid.links[hop.link].capacity;
    }
    double busiest = 0, idlest_nic = boundless;
    for (const auto& [link, time] : busy_ps) {
      busiest = std::max(busiest, time);
      if (fluid.links[link].kind == Link::Kind::nic) idlest_nic = std::min(idlest_nic, time);
    }
    return busiest <= 1.01 * idlest_nic;
  }

  // A tree that waits for credits also holds up its NIC's other chunks.
  bool has_bursts(const Fluid& fluid) const {
    std::map<HostId, HostId> first_sender;  // by receiver
    return std::ranges::any_of(plan_.parts, [&](const PhasePlan::Part& part) {
      const Flow& flow = fluid.flows[part.flow];
      const auto slows = [&](const Hop& hop) {
        const Link& link = fluid.links[hop.link];
        return (flow.algorithm->make && link.marks_from != boundless) || (link.needs_credits && !plan_.chains.empty());
      };
      return std::ranges::any_of(flow.hops(), slows) &&
             first_sender.try_emplace(part.opening.to, part.opening.from).first->second != part.opening.from;
    });
  }

  Time hop_time(const Pattern::Feed& feed) const {
    return facts_[feed.edge].sending + facts_[feed.edge].latency + feed.delay;
  }

  std::uint32_t root_of(std::uint32_t edge) {
    while (facts_[edge].root != edge) edge = facts_[edge].root = facts_[facts_[edge].root].root;
    return edge;
  }

  // Round a ring, the leads are all the data that can be under way. Each edge is followed back along its tightest feed.
  void limit_cycles(std::vector<double>& paces) {
    const auto tightest = [&](std::uint32_t edge) {
      return std::ranges::min(edges_[edge].feeds, {},
                              [&](const Pattern::Feed& feed) { return feed.lead / (in_ps(hop_time(feed)) + 1); });
    };
    std::vector<std::uint32_t> walk(edges_.size(), no_id);
    for (std::uint32_t first = 0; first < edges_.size(); ++first) {
      std::uint32_t edge = first;
      for (; walk[edge] == no_id && !edges_[edge].feeds.empty(); edge = tightest(edge).edge) walk[edge] = first;
      if (walk[edge] != first) continue;
      double lead = 0, time = 1;
      for (std::uint32_t at = edge; time == 1 || at != edge; at = tightest(at).edge) {
        lead += tightest(at).lead;
        time += in_ps(hop_time(tightest(at))) + 1;
      }
      if (lead > 0) paces[root_of(edge)] = std::min(paces[root_of(edge)], lead / time);
    }
  }

  void find_chains(Time least_time) {
    for (std::uint32_t edge = 0; edge < edges_.size(); ++edge) facts_[edge].root = edge;
    for (std::uint32_t edge = 0; edge < edges_.size(); ++edge) {
      for (const Pattern::Feed& feed : edges_[edge].feeds) facts_[root_of(feed.edge)].root = root_of(edge);
    }
    std::vector<double> paces(edges_.size(), least_time > Time{} ? 1 / in_ps(least_time) : boundless);
    limit_cycles(paces);
    std::map<std::uint32_t, Chain> chains;  // by root
    std::vector<std::uint32_t> tie_of(plan_.parts.size());
    for (std::uint32_t edge = 0; edge < edges_.size(); ++edge) {
      const Facts& facts = facts_[edge];
      Chain& chain = chains[root_of(edge)];
      const double window = static_cast<double>(edges_[edge].window) / static_cast<double>(edges_[edge].messages);
      chain.pace =
          std::min({chain.pace, paces[root_of(edge)], window / (in_ps(facts.sending + facts.latency + facts.ack) + 1)});
      chain.window = std::min(chain.window, window);
      chain.has_sources = chain.has_sources || edges_[edge].feeds.empty();
      for (const std::uint32_t part : facts.parts) {
        tie_of[part] = chain.ties.size();
        chain.ties.push_back({.flow = part, .size = plan_.parts[part].size, .window = window * plan_.parts[part].size});
      }
    }
    for (auto& [root, chain] : chains) {
      for (Chain::Tie& tie : chain.ties) {
        plan_.parts[tie.flow].limit = chain.pace * tie.size;
        for (const Pattern::Feed& feed : edges_[plan_.parts[tie.flow].edge].feeds) {
          if (feed.lead > 0) chain.window = std::min(chain.window, feed.lead);
          for (const std::uint32_t part : facts_[feed.edge].parts) tie.feeds.push_back({tie_of[part], feed.lead});
        }
      }
      if (!chain.ties.front().feeds.empty() || !chain.ties.back().feeds.empty())
        plan_.chains.push_back(std::move(chain));
    }
  }

  // Down a tree or a chain each edge begins one message after its feeds. All edges of a ring begin at once.
  void find_fill_times() {
    std::vector<std::vector<std::uint32_t>> fed(edges_.size());
    std::vector<std::size_t> unmet(edges_.size());
    std::vector<std::uint32_t> ready;
    for (std::uint32_t edge = 0; edge < edges_.size(); ++edge) {
      facts_[edge].fill = edges_[edge].before;
      for (const Pattern::Feed& feed : edges_[edge].feeds) fed[feed.edge].push_back(edge);
      if ((unmet[edge] = edges_[edge].feeds.size()) == 0) ready.push_back(edge);
    }
    while (!ready.empty()) {
      const std::uint32_t edge = ready.back();
      ready.pop_back();
      for (const Pattern::Feed& feed : edges_[edge].feeds)
        facts_[edge].fill = std::max(facts_[edge].fill, facts_[feed.edge].fill + hop_time(feed));
      for (const std::uint32_t next : fed[edge]) {
        if (--unmet[next] == 0) ready.push_back(next);
      }
    }
  }

  const std::vector<Pattern::Edge>& edges_;
  PhasePlan& plan_;
  std::vector<Facts> facts_;
};

// Before a link that is slower than its NIC a flow builds a queue, where the ACKs of those that go the other way wait.
void add_opposite_links(const Fabric& fabric, const Flow& flow, Links& links, std::vector<LinkId>& found) {
  for (const Hop& hop : flow.hops()) {
    const Link& link = links[hop.link];
    if (link.kind == Link::Kind::queue && link.members.empty() && link.capacity < flow.line)
      found.push_back(links.of_port(fabric.ports[link.port].peer, link.priority));
  }
}

// Another entry may fill any queue in which the ACKs wait.
void add_way_back(const Flow& flow, Links& links, std::vector<LinkId>& found) {
  if (flow.request.is_multipath) return;
  for (const PortId port : flow.way.back) found.push_back(links.of_port(port, flow.request.priority));
}

}  // namespace

FlowId open_stand_in(Fluid& fluid, Fluid::Opening opening) {
  while (true) {
    opening.key = key_of(opening.key, purpose("stand-in")) >> 1;
    const FlowId id = fluid.open(opening);
    if (id == no_id || fluid.flows[id].works == 0) return id;
  }
}

PhasePlan plan_phase(const Model& model, std::uint32_t entry, const Pattern& pattern, bool is_pipeline, Fluid& fluid) {
  PhasePlan plan{.least_time = std::max(pattern.least_time, fluid.is_real() ? pattern.idle_time : Time{})};
  const bool has_neighbours = fluid.is_real() && model.workload.size() > 1;
  for (std::uint32_t id = 0; id < pattern.edges.size(); ++id) {
    const Pattern::Edge& edge = pattern.edges[id];
    const Message& message = edge.message;
    const Connection connection(model.fabric.seed, edge.from, entry, message, 0);
    const Algorithm& algorithm = model.algorithms->of(edge.from).of(model.workload[entry]->channel);
    const std::int64_t count = std::clamp<std::int64_t>(message.size.count / edge.messages, 1, message.queue_pairs);
    plan.payload += message.size;
    plan.messages += edge.messages;
    for (std::int64_t index = 0; index < count; ++index) {
      const std::uint32_t entropy = entropy_of(connection.source_port(index), message.destination_port);
      PhasePlan::Part& part = plan.parts.emplace_back(
          PhasePlan::Part{{connection.key(index), true, edge.from, message.to, message.priority, entropy, &algorithm}});
      part.edge = id;
      part.work = {.payload = {(message.size.count + index) / count},
                   .messages = edge.messages,
                   .has_first_header = message.verb != Verb::send};
      Fluid::Opening stand_in = part.opening;
      stand_in.key = key_of(stand_in.key, purpose("stand-in")) >> 1;
      part.flow = fluid.open(is_pipeline ? stand_in : part.opening);
      if (part.flow != no_id) fluid.find_way(part.flow, part.work.payload / 1_B);
      plan.is_open = plan.is_open && part.flow != no_id && fluid.flows[part.flow].way.is_open;
      if (part.flow == no_id) continue;
      const Flow& flow = fluid.flows[part.flow];
      part.size = fluid.wire_size(flow, part.work);
      part.frames = fluid.frames_of(flow, part.work);
      for (const Hop& hop : flow.hops()) plan.links.push_back(hop.link);
      add_opposite_links(model.fabric, flow, fluid.links, plan.links);
      if (has_neighbours) add_way_back(flow, fluid.links, plan.links);
      fluid.reserve_way(part.flow, 1);
    }
  }
  for (const PhasePlan::Part& part : plan.parts) {
    if (part.flow != no_id) fluid.reserve_way(part.flow, -1);
  }
  if (!plan.links.empty()) plan.first_link = plan.links.front();
  plan.links = sorted_set(std::move(plan.links));
  if (plan.is_open && is_pipeline) Pipeline(pattern, plan).tie(fluid);
  return plan;
}

std::uint64_t likeness_of(const PhasePlan& plan, const Fluid& fluid, bool by_member) {
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  std::vector<std::int64_t> loads(plan.links.size());
  const auto load_of = [&](LinkId link) -> std::int64_t& {
    return loads[std::ranges::lower_bound(plan.links, link) - plan.links.begin()];
  };
  for (const PhasePlan::Part& part : plan.parts) {
    for (const Hop& hop : fluid.flows[part.flow].hops()) load_of(hop.link) += part.work.payload.count;
  }
  std::uint64_t all = key_of(plan.least_time.count, plan.messages);
  for (const PhasePlan::Part& part : plan.parts) {
    const Flow& flow = fluid.flows[part.flow];
    std::uint64_t own = key_of(bits(part.size), bits(part.limit), part.after.count, bits(flow.round_trip_ps),
                               part.opening.priority, flow.algorithm->packet_flags, flow.cnp_interval.count);
    for (const Hop& hop : flow.hops()) {
      const Link& link = fluid.links[hop.link];
      own = key_of(own, bits(link.capacity), bits(link.marks_from), load_of(hop.link));
    }
    all = by_member ? key_of(all, own) : all + own;
  }
  return all;
}

void leave_out(const std::vector<bool>& is_absent, const Fluid& fluid, PhasePlan& plan) {
  const auto is_left_out = [&](const PhasePlan::Part& part) { return is_absent[part.opening.from]; };
  if (std::ranges::none_of(plan.parts, is_left_out)) return;
  for (const PhasePlan::Part& part : plan.parts)
    plan.least_time = std::max(plan.least_time, part.idle_time + part.after);
  std::erase_if(plan.parts, is_left_out);
  plan.parts.shrink_to_fit();
  plan.chains.clear();
  plan.links.clear();
  for (const PhasePlan::Part& part : plan.parts) {
    for (const Hop& hop : fluid.flows[part.flow].hops()) plan.links.push_back(hop.link);
  }
  plan.links = sorted_set(std::move(plan.links));
}

}  // namespace nodrop
