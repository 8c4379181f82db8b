// A pipeline takes as long as its first chunk needs on the longest path, plus what its busiest part needs for the rest.
// A ring may instead be bound by the time that its few chunks take to go round.
#include "workload/steps/stage_graph.hpp"

#include <algorithm>
#include <optional>

#include "core/flat_table.hpp"
#include "workload/steps/job.hpp"
#include "workload/steps/parcel.hpp"

namespace nodrop {
namespace {

class StageGraph {
 public:
  using Member = CollectiveGroup::Member;

  // Without a priority it makes no pattern.
  StageGraph(const Job& job, const NcclPlan& plan, std::optional<int> priority)
      : job_(job), plan_(plan), group_(plan.group), priority_(priority), ports_(group_.size()) {
    std::uint32_t waves = 0;
    for (Member member = 0; member < group_.size(); ++member) waves = std::max(waves, plan.waves(member));
    for (std::uint32_t wave = 0; wave < waves; ++wave) add_wave(wave);
  }

  LoneCall lone_call() const {
    LoneCall call{plan_.launch_time() + total_, plan_.launch_time()};
    call.loads.reserve(ports_.size());
    for (const PortLoad& port : ports_) call.loads.push_back(std::max(port.out, port.in));
    return call;
  }

  // The engine adds the time that the pipeline takes to fill and to drain.
  Pattern take_pattern() {
    pattern_.idle_time = total_ - fill_ + sending_;
    return std::move(pattern_);
  }

 private:
  enum Part : std::uint8_t { port_out, port_in, mesh_link, proxy, nic_out, nic_in };

  struct Use {
    Time all, longest;
    Time round;  // one message of each stream
  };
  struct PortLoad {
    Bytes out, in;
  };
  struct Vertex {
    Time step;
    double lead = 0;  // as a share of its chunks
    Time start;       // of its first step
    Time tail;        // from there to the end of the call in its server
    std::uint32_t first_arc = 0;
  };
  struct Arc {
    std::uint32_t from, to;
    Time delay;  // from the start of one's step to the start of the other's
    bool is_stream;
    std::uint32_t first_edge = no_id, edges = 0;  // if it crosses the network
    Time before;                                  // the part of `delay` until the NIC has the chunk
    bool is_far = false;
    Time back;                 // what a grant takes
    std::int64_t refills = 0;  // of the receiver's buffer
  };
  struct Lap {
    Time time;
    std::int64_t in_flight = 0, chunks = 0;
  };

  void add_wave(std::uint32_t wave) {
    uses_ = {};
    rest_ = fill_ = windows_ = near_ = Time{};
    for (Member member = 0; member < group_.size(); ++member) {
      if (wave >= plan_.waves(member)) continue;
      const std::vector<Stage> stages = plan_.stages(member, wave);
      for (const Stage& stage : stages) add_stage(member, stage, stages.size());
    }
    for (const Arc& arc : arcs_) note_window(arc, vertices_[arc.to].step);
    Time with_network = windows_;
    Time stagger;  // one reduction in the switches feeds all channels at once, and they take turns at the NIC
    uses_.for_each([&](std::uint64_t key, const Use& use) {
      Time& rest = key % 8 < nic_out ? rest_ : with_network;
      rest = std::max(rest, use.all - use.longest);
      if (key % 8 == nic_out && plan_.choice.algorithm == NcclAlgorithm::nvls_tree)
        stagger = std::max(stagger, use.round - use.longest);
    });
    pattern_.least_time += rest_;
    if (!plan_.is_point_to_point()) {
      index_arcs();
      if (laps_.empty()) follow_first_chunk();
      if (priority_) tie_edges();
    }
    Time time = std::max(fill_ + std::max(rest_ + stagger, with_network), near_);
    for (const Lap& lap : laps_)
      time = std::max(
          time, lap.time.scaled(static_cast<double>(lap.chunks) / static_cast<double>(lap.in_flight)) + last_steps_);
    total_ += time;
  }

  // Returns what one of the messages takes.
  Time use(Part part, std::uint64_t owner, Time all, std::int64_t messages) {
    Use& use = uses_[owner << 3 | part];
    use.all = std::min(use.all + all, never);
    use.longest = std::max(use.longest, all / messages);
    use.round += all / messages;
    return all / messages;
  }

  Time cross_domain(HostId from, HostId to, Bytes size, std::int64_t messages) {
    const Time all = wire_time(size, job_.server.scale_up_speed);
    use(port_out, from, all, messages);
    use(port_in, to, all, messages);
    if (!group_.is_mesh) return all / messages;
    return use(mesh_link, std::uint64_t{from} << 24 | to, wire_time(size, job_.mesh_link_speed()), messages);
  }

  void add_stage(Member member, const Stage& stage, std::uint32_t stages) {
    Time step = stage.step;
    if (stage.switched > 0_B) {
      step = std::max(step, use(port_out, group_.hosts[member], wire_time(stage.switched, job_.server.scale_up_speed),
                                stage.chunks));
      ports_[member].out += stage.switched;
    }
    if (!plan_.is_point_to_point())
      vertices_.push_back({step, stage.lead / std::max(static_cast<double>(stage.chunks), 1.0)});
    if (stage.chunks == 0) return;
    rest_ = std::max(rest_, (stage.chunks - 1) * step);
    for (const StageLink& sink : stage.sinks) {
      Arc arc{member * stages + stage.id, sink.peer * stages + sink.peer_stage, step, sink.chunks == StageLink::every};
      arc.back = job_.server.scale_up_latency;
      if (plan_.crosses_network(member, sink.peer)) {
        cross_network(member, stage, sink, arc);
        // The chunks for one peer on its several channels take turns at the NIC, and so stay together.
        if (plan_.is_point_to_point()) arc.back += stage.channel * sending_;
      } else if (sink.peer != member) {
        const Time sending = cross_domain(group_.hosts[member], group_.hosts[sink.peer], sink.size, stage.chunks);
        arc.delay = std::max(stage.switched > 0_B ? step : stage.first_out, sending) + job_.server.scale_up_latency;
        ports_[member].out += sink.size;
        ports_[sink.peer].in += sink.size;
      }
      if (arc.is_stream && sink.peer != member) arc.refills = (stage.chunks - 1) / stage.window;
      if (plan_.is_point_to_point()) {
        note_window(arc, stage.last_step);
      } else {
        arcs_.push_back(arc);
      }
      if (plan_.is_point_to_point() && !arc.is_far && group_.servers.size() > 1) {
        near_ = std::max(near_, arc.delay + stage.last_step + (stage.chunks - 1) * step);
      } else if (plan_.is_point_to_point() || stage.lead > 0) {
        fill_ = std::max(fill_, arc.delay + stage.last_step);
      }
      if (stage.lead == 0) continue;
      laps_.resize(std::max<std::size_t>(laps_.size(), stage.channel + 1));
      Lap& lap = laps_[stage.channel];
      lap = {lap.time + arc.delay, lap.in_flight + stage.lead, stage.chunks};
      last_steps_ = stage.lead * stage.last_step;
    }
  }

  // A slot is granted again when the receiver has done its step with the chunk in it.
  void note_window(const Arc& arc, Time receivers_step) {
    windows_ = std::max(windows_, arc.refills * (arc.delay + receivers_step + arc.back));
  }

  void cross_network(Member member, const Stage& stage, const StageLink& sink, Arc& arc) {
    const GpuLayout& layout = job_.layout;
    const HostId sender = group_.hosts[member], receiver = group_.hosts[sink.peer];
    const HostId from = plan_.nic_of(member, sink), to = layout.nic_of(receiver);
    arc.is_far = true;
    arc.before = stage.step + plan_.network_delay();
    if (from != layout.nic_of(sender))
      arc.before = std::max(arc.before, cross_domain(sender, from, sink.size, stage.chunks));
    if (from != sender) arc.before += job_.server.scale_up_latency;
    arc.before += use(proxy, from, stage.chunks * NcclPlan::posting_time, stage.chunks);
    sending_ = std::max(use(nic_out, from, wire_time(sink.size, job_.payload_speed(from)), stage.chunks),
                        use(nic_in, to, wire_time(sink.size, job_.payload_speed(to)), stage.chunks));
    arc.back = job_.latency_between(from, to);
    const Time after = job_.server.step_latency + (to != receiver ? job_.server.scale_up_latency : 0_ns);
    arc.delay = arc.before + sending_ + arc.back + after;
    if (priority_) add_edges(stage, sink, from, to, after + stage.last_step, arc);
  }

  // An edge for each queue pair. Point-to-point messages that a relay sends for several members share theirs.
  void add_edges(const Stage& stage, const StageLink& sink, HostId from, HostId to, Time after, Arc& arc) {
    const std::int64_t turns = plan_.communicator.turns;
    arc.first_edge = pattern_.edges.size();
    arc.edges = std::min(turns, stage.chunks);
    for (std::int64_t first = 0; first < arc.edges; ++first) {
      const Parcel parcel{.lane = Parcel::nccl_lane(stage.channel, (plan_.first_turn(stage.channel) + first) % turns)};
      std::uint32_t id = pattern_.edges.size();
      if (plan_.is_point_to_point()) {
        std::uint32_t& known = shared_edges_[(std::uint64_t{from} << 24 | to) << 14 | parcel.lane];  // its id and 1
        if (known == 0) known = id + 1;
        id = known - 1;
      }
      if (id == pattern_.edges.size()) {
        Message message = job_.message;
        message.to = to;
        message.priority = *priority_;
        message.lane = parcel.lane;
        if (job_.binds_port(from, parcel.nic_port()))
          message.source_port = job_.source_port_through(from, to, parcel.nic_port(), parcel.lane);
        pattern_.edges.push_back({.from = from, .message = message, .before = arc.before, .after = after});
      }
      Pattern::Edge& edge = pattern_.edges[id];
      const std::int64_t messages = divide_up(stage.chunks - first, turns);
      const std::int64_t larger = divide_up(std::max<std::int64_t>(sink.size.count % stage.chunks - first, 0), turns);
      edge.message.size += messages * (sink.size / stage.chunks) + Bytes{larger};
      edge.messages += messages;
      edge.window += divide_up(stage.window, turns);
    }
  }

  // Orders the arcs by where they lead.
  void index_arcs() {
    std::ranges::stable_sort(arcs_, {}, &Arc::to);
    vertices_.emplace_back();
    for (const Arc& arc : arcs_) ++vertices_[arc.to + 1].first_arc;
    for (std::size_t id = 1; id < vertices_.size(); ++id) vertices_[id].first_arc += vertices_[id - 1].first_arc;
  }

  IdRange arcs_into(std::uint32_t id) const { return {vertices_[id].first_arc, vertices_[id + 1].first_arc}; }

  void follow_first_chunk() {
    std::vector<std::uint32_t> leaving(vertices_.size() - 1), order;
    for (const Arc& arc : arcs_) ++leaving[arc.from];
    for (std::uint32_t id = 0; id < leaving.size(); ++id) {
      vertices_[id].tail = vertices_[id].step;
      if (leaving[id] == 0) order.push_back(id);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      for (const std::uint32_t index : arcs_into(order[next])) {
        const Arc& arc = arcs_[index];
        Time& tail = vertices_[arc.from].tail;
        if (!arc.is_far) tail = std::max(tail, arc.delay + vertices_[arc.to].tail);
        if (--leaving[arc.from] == 0) order.push_back(arc.from);
      }
    }
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
      Vertex& vertex = vertices_[*id];
      for (const std::uint32_t index : arcs_into(*id))
        vertex.start = std::max(vertex.start, vertices_[arcs_[index].from].start + arcs_[index].delay);
      fill_ = std::max(fill_, vertex.start + vertex.step);
    }
  }

  // Each edge is fed by those whose chunks reach it through its server.
  void tie_edges() {
    struct Reached {
      std::uint32_t vertex;
      double lead;
      Time delay;
    };
    std::vector<Reached> reached;
    for (const Arc& arc : arcs_) {
      if (!arc.is_far) continue;
      reached = {{arc.from, vertices_[arc.from].lead, arc.before}};
      for (std::size_t next = 0; next < reached.size(); ++next) {
        const Reached here = reached[next];
        for (const std::uint32_t index : arcs_into(here.vertex)) {
          const Arc& source = arcs_[index];
          if (source.is_far) feed(arc, source, here.lead, here.delay + job_.server.step_latency);
          if (!source.is_far && source.is_stream)
            reached.push_back({source.from, here.lead + vertices_[source.from].lead, here.delay + source.delay});
        }
      }
      for (std::uint32_t turn = 0; turn < arc.edges && laps_.empty(); ++turn) {
        Pattern::Edge& edge = pattern_.edges[arc.first_edge + turn];
        edge.before += vertices_[arc.from].start;
        edge.after = job_.server.step_latency + vertices_[arc.to].tail;
      }
    }
  }

  // A connection's queue pairs hold each other up, so each is tied to two of the feed's.
  void feed(const Arc& arc, const Arc& source, double lead, Time delay) {
    for (std::uint32_t turn = 0; turn < arc.edges; ++turn) {
      for (std::uint32_t other = turn; other < turn + std::min(source.edges, 2U); ++other)
        pattern_.edges[arc.first_edge + turn].feeds.push_back({source.first_edge + other % source.edges, lead, delay});
    }
  }

  const Job& job_;
  const NcclPlan& plan_;
  const CollectiveGroup& group_;
  std::optional<int> priority_;
  std::vector<PortLoad> ports_;
  FlatTable<Use> uses_;
  FlatTable<std::uint32_t> shared_edges_;
  std::vector<Vertex> vertices_;  // by member and stage
  std::vector<Arc> arcs_;
  std::vector<Lap> laps_;  // by channel, for rings
  Time fill_;              // the first chunk's longest path
  Time rest_;              // what the busiest part of a server needs for the other chunks
  Time windows_;           // or the buffers, a round trip for each filling
  Time near_;              // what an exchange's peers in the same server need, beside all that
  Time total_;
  Time sending_;  // of a message on the network
  Time last_steps_;
  Pattern pattern_;
};

}  // namespace

LoneCall lone_call_of(const Job& job, const NcclPlan& plan) { return StageGraph(job, plan, std::nullopt).lone_call(); }

Pattern pattern_of(const Job& job, const NcclPlan& plan, int priority) {
  return StageGraph(job, plan, priority).take_pattern();
}

}  // namespace nodrop
