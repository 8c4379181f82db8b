#pragma once

#include <deque>
#include <vector>

#include "core/flat_table.hpp"
#include "core/record_pool.hpp"
#include "fabric/qcn_point.hpp"
#include "flow/fluid/agenda.hpp"
#include "flow/fluid/doubts.hpp"
#include "flow/fluid/flow.hpp"
#include "flow/fluid/market.hpp"
#include "flow/fluid/multipath.hpp"

namespace nodrop {

// Moves the bytes of connections through links, in one of three gears. A flow that meets no overload keeps its rate
// from one event to the next. Flows that do are a group, which is stepped with fluid queues and the real congestion
// controls. A group of long flows that has settled is priced. It puts `arrived`, and then `acknowledged` or `failed`,
// on the agenda for each work.
class Fluid {
 public:
  struct Opening {
    std::uint64_t key = 0;
    bool is_long_lived = false;
    HostId from = 0;
    HostId to = 0;
    int priority = 0;
    std::uint32_t entropy = 0;
    const Algorithm* algorithm = nullptr;
  };
  struct Totals {
    std::int64_t steps = 0;  // of one flow each
    std::int64_t times_priced = 0;
    std::int64_t priced_groups = 0;  // now
    std::int64_t flows_on_links = 0;
    std::int64_t cnps = 0;
    std::int64_t feedbacks = 0;  // of QCN
    std::int64_t timeouts = 0;
    bool has_paused = false;
    bool has_sprayed = false;
    bool has_trimmed = false;
    bool has_placed = false;  // a flow by its links' load
    Time horizon;             // bytes move until then, at least
  };
  // How much of the time of one entry's messages is below the model's resolution.
  struct Blur {
    double unsure_ps = 0;
    double all_ps = 0;
    double most_by_pauses_ps = 0;  // of one message
    double burst_ps = 0;           // in tied trees whose chunks can meet, summed over their members
    double starved_ps = 0;         // in which some message waited for a starved queue pair
    Time starved_until;
  };
  // What a link has carried for flows that have since closed or moved.
  struct Carried {
    double bytes = 0;
    double frames = 0;
  };

  Fluid(const Model& model, NetworkView view, std::uint64_t draw, Agenda& agenda);  // `draw` picks marks and ties

  // connections.cpp
  FlowId open(const Opening& opening);  // or finds it; no_id if its host has no route, now or later
  FlowId open_link(PortId port, HostId member, int priority, double window, Time round_trip);  // for a reduction
  WorkId add(const Work& work);                                      // it is sent once `start` has been called
  void start(WorkId id, double limit = boundless, double done = 0);  // `done` is a share that has arrived already
  std::uint32_t add_chain(Chain chain);                              // before its flows' works are started
  void on_arrived(WorkId id);
  Work finish(WorkId id);
  void find_way(FlowId id, double coming = 0);  // if it is out of date; `coming` bytes are about to be sent
  void reserve_way(FlowId id, int count);       // so that balancers see it before it sends
  double share_arrived(const Work& work) const;
  double frames_of(const Flow& flow, const Work& work) const;
  double wire_size(const Flow& flow, const Work& work) const;
  Time latency(const Flow& flow, double size) const;  // from the last byte's leaving to its arrival
  Time idle_time(const Flow& flow, double size) const;
  double progress(const Flow& flow) const;  // the bytes that have arrived by now
  void count(const Flow& flow, double bytes, double frames, std::vector<Carried>& carried) const;

  // fluid.cpp
  void handle(const FlowEvent& event);
  bool is_settled() const { return fresh_.empty() && unshared_.empty(); }
  void settle();  // after the last event of a moment

  // outages.cpp
  void apply(const FaultEvent& event);
  void set_routes(NodeId node, const Routes& routes, bool final);
  bool has_changed() const { return reviewed_epoch_ != router.epoch(); }
  void review_ways();  // after such a change

  bool is_real() const { return view_ == NetworkView::real; }
  Time now() const { return agenda_.now(); }

  Links links;
  Router router;
  std::vector<Flow> flows;  // opening one may move the others
  RecordPool<Work> works;
  std::vector<Carried> carried;  // by link
  Totals totals;
  Doubts doubts;
  MultipathModel multipath;
  std::vector<Blur> blurs;  // by entry

 private:
  using Gear = FlowGroup::Gear;

  // connections.cpp
  FlowId new_flow();
  void count_up(Flow& flow);
  void end_sending(Flow& flow, Time at, FlowGroup* stepped);
  void deliver(WorkId id, Time leaves);
  void move_ack(WorkId id);
  void close_if_done(FlowId id);

  // fluid.cpp: flows on links, and those that meet no overload.
  void enter(FlowId id);
  void leave(FlowId id);
  void advance(Flow& flow);
  void set_rate(FlowId id, double rate, Time arm_until = never);
  void on_send_ends(FlowId id);
  bool needs_group(const Flow& flow) const;
  void share_nics();

  // sharing.cpp
  void share_fairly(std::span<const FlowId> ids, bool all_links, std::vector<double>& rates);
  void share_by_prices(const FlowGroup& group, int rounds, std::vector<double>& rates);
  void keep_in_step(std::span<const FlowId> ids, std::vector<double>& rates);

  // groups.cpp
  bool binds(LinkId id) const;
  bool find_joined(FlowId seed, bool is_open);
  void wait_for_nearer(Flow& flow);
  void gather(FlowId seed, bool is_open = true);
  std::uint32_t new_group();
  void admit(std::uint32_t id, FlowId flow);
  void merge(std::uint32_t into, std::uint32_t from);
  void tidy(std::uint32_t id);
  void on_tick(std::uint32_t id);
  void plan_tick(std::uint32_t id, Time at);
  void plan_step(std::uint32_t id);
  void catch_up(std::uint32_t id);
  void hasten(std::uint32_t id, const Flow& newcomer);
  void dissolve(std::uint32_t id);
  void split(std::uint32_t id);
  void free_group(std::uint32_t id);
  template <class IsWanted, class Visit>
  void for_each_neighbour(const Flow& flow, IsWanted is_wanted, Visit visit);

  // gears.cpp
  bool is_long(const Flow& flow) const;
  bool must_close(FlowGroup& group) const;
  void look_at_gear(std::uint32_t id);
  void even_out_rings(std::span<const FlowId> ids, std::vector<double>& rates) const;
  void start_pricing(std::uint32_t id);
  void set_gear(FlowGroup& group, Gear gear);
  void thaw(Flow& flow);
  void start_stepping(std::uint32_t id);
  void reprice(std::uint32_t id);
  void empty_queues(FlowGroup& group);
  void empty_queues(Flow& flow);
  double weight_of(const FlowGroup& group) const;
  bool is_large(const FlowGroup& group) const { return weight_of(group) > 512; }

  // steps.cpp
  bool step(std::uint32_t id);  // up to now; says whether all is calm
  double offer(Flow& flow, Time from, double span);
  double room_of(const Link& link, double span) const;
  double share_of_cable(LinkId id, double span);
  void serve_nic(Link& link, double room, double span);
  void serve_queue(Link& link, double room, double span);
  void account(FlowId id, FlowGroup& group, Time from);
  void watch_pauses(FlowGroup& group, double span);
  void note_pause(const Link& link);
  void note_share(const Flow& flow);

  // tails.cpp
  void note_blur(const Work& work, const FlowGroup& group);
  Time sooner_than_fluid(const FlowGroup::Tail& tail);
  void move_tails(FlowGroup& group, Time from, double span);

  // credits.cpp
  double asking_at(const Link& voq) const;
  double credit_for(const Link& link, const Link& voq, double span) const;
  void grant_credits(std::span<const LinkId> voqs, double span);

  // controls.cpp
  void make_control(Flow& flow);
  void obey(Flow& flow, Time at, double loop_share = 1);
  void set_window(Flow& flow, Bytes window) const;
  void follow_timers(Flow& flow, Time from, Time until);
  void notify(Flow& flow, Time from, Time at, int strength, double loop_share);
  const Link& marking_most(const Flow& flow) const;
  void note_starving(const Flow& flow, const Link& marker);
  void follow_marks(Flow& flow, double packets, double marks, Time from);
  double wait_of_acks(const Flow& flow) const;
  void doubt_short_window(const Flow& flow);
  void doubt_many_acks(const Flow& flow);
  void follow_acks(Flow& flow, double packets, double marks);
  void sample_for_qcn(const Link& link, double span);
  bool is_restless(const Flow& flow) const;

  // outages.cpp
  bool is_in_broken_chain(const Flow& flow) const { return flow.chain != no_id && chains_[flow.chain].blocked > 0; }
  bool is_held_up(const Flow& flow) const;
  void call_back(Flow& flow, const Hop& slowed);
  void block(FlowId id);
  void unblock(FlowId id);
  void suspend(FlowId id);
  void resume(FlowId id);
  void on_learnt(FlowId id);
  void on_timeout(FlowId id);
  void fail(FlowId id);

  const Model& model_;
  const Fabric& fabric_;
  NetworkView view_;
  std::uint64_t draw_;
  Agenda& agenda_;
  double least_timeout_ps_ = boundless;
  bool has_qcn_ = false;
  FlatTable<QcnPoint> qcn_points_;  // by port and priority
  Random samples_;                  // theirs
  FlatTable<FlowId> by_key_;
  std::vector<FlowId> free_flows_;
  std::vector<std::uint32_t> opened_;   // by host
  std::vector<bool> routes_are_final_;  // by host
  std::uint32_t reviewed_epoch_ = 1;
  RecordPool<Chain> chains_;
  std::deque<FlowGroup> groups_;
  std::vector<std::uint32_t> free_groups_;

  std::vector<FlowId> fresh_;     // have entered their links at this moment
  std::vector<FlowId> unshared_;  // their NICs or chains must be shared out again
  std::uint32_t stamp_ = 0;
  std::vector<FlowId> found_, searched_, sharing_, open_, leaving_;
  std::vector<LinkId> sorted_links_, ungranted_;
  std::vector<std::uint32_t> met_;
  std::vector<double> rates_, shares_;
  std::vector<Load> loads_;  // by place on a link
  std::vector<FlowGroup::Tail> through_;
  Market market_;
  std::vector<std::uint32_t> goods_;  // by link: its place in the market
};

}  // namespace nodrop
