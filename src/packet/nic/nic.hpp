#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "core/flat_table.hpp"
#include "fabric/routing/paths.hpp"
#include "host/endpoint.hpp"
#include "packet/port/transceiver.hpp"
#include "transport/queue_pair.hpp"
#include "transport/responder.hpp"

namespace nodrop {

class AlgorithmSet;
class MultipathUnit;
class NicOutlet;

// Where the state of a NIC's last multipath connection and peer lay when it last ran. It is only prefetched.
struct MultipathFootprint {
  const void* connection = nullptr;
  const void* window = nullptr;
  const void* peer = nullptr;
  const void* profile = nullptr;
  std::array<const void*, 11> lines{};
};

// An RDMA NIC: reliable connections, pacing, arbitration and loss recovery. It leaves out its caches, doorbells and
// receive queues (there is always a buffer for a SEND), and it acknowledges READ responses like any other data.
class Nic final : public Actor, public Endpoint {
 public:
  Nic(const Fabric& fabric, HostId host, const Paths& paths, const AlgorithmSet& algorithms, Workspace& workspace,
      EndpointClient& software);
  ~Nic() override;

  void run() final;
  void prefetch(std::size_t events) const final;

  Time now() const override { return context_.now(); }
  std::optional<Posted> post(const WorkRequest& request, Bytes whole_size) override;
  void wake_at(Time time) override;
  void signal(HostId to, Time delay, const Notice& notice) override;
  void for_each_unacknowledged(const std::function<void(std::uint32_t handle, Bytes)>& visit) const override;

  // From outside, through Scheduler::act.
  void set_routes(const Routes& routes, bool final);
  void move_reduction(std::uint32_t group, PortIndex index, Time ready);
  void on_port_changed(PortIndex index);
  void set_host_rate(std::optional<Rate> rate);  // at which the host takes in payload
  void set_storm(PrioritySet priorities);

  // outlet.cpp: a real endpoint that shares this NIC.
  void attach(NicOutlet& outlet);
  void send_for_outlet(const Packet& packet);
  void pause_for_outlet(PrioritySet priorities);

  PortIndex port_count() const { return ports_.size(); }
  Transceiver& port(PortIndex index) { return ports_[index].link; }
  PrioritySet counted_priorities(PortIndex index) const;  // the others' counters are 0
  PortCounters counters(PortIndex index, int priority, Time now) const;

 private:
  friend class MultipathUnit;

  enum Timer : std::uint32_t {
    pacing = first_node_timer,
    timeouts,
    holes,
    drain,
    client,
    multipath_connection,
    multipath_feed,
    multipath_grant,
  };

  struct Turn {
    Time at;
    std::uint64_t ticket;
    QueuePair* pair;
  };
  struct alignas(64) Lane {
    std::vector<Turn> turns;  // a heap, earliest first
    PacketQueue replies;      // and the multipath transports' data
    std::int64_t frames = 0;
    std::int64_t bytes = 0;
    std::int64_t data_frames = 0;
  };
  struct NicPort {
    Transceiver link;
    PrioritySet used;  // lanes that have turns or replies
    Time pacing_wake = never;
    std::array<Lane, priority_count> lanes;
    Time next_cnp;
  };
  struct ReceiveBuffer;
  struct Handler;
  struct MultipathHandler;

  // nic.cpp: the packet path.
  void run_with_multipath();
  void serve(PortIndex index);
  void serve_several(NicPort& port, PortIndex index);
  void send_from(NicPort& port, PortIndex index, int priority);
  void kick(PortIndex index);
  void plan_for(NicPort& port, PortIndex index, Time earliest);
  void plan_next(NicPort& port, PortIndex index);
  Time ready_time(NicPort& port, int priority) const;
  bool takes_turn_from_multipath(const Lane& lane) const;
  void send_data(NicPort& port, int priority);
  void give_turn(QueuePair& pair);
  void withdraw_turn(QueuePair& pair);
  void on_data(PortIndex in, Packet& packet);
  void send_reply_now(PortIndex index, const Packet& packet);
  void acknowledge_now(QueuePair& pair, std::int64_t psn, const Packet& packet);
  void send_multipath_data(PortIndex index, const Packet& packet);
  // The three before that, out of line, for the other files.
  void take_data(PortIndex in, Packet& packet);
  void send_reply(PortIndex index, const Packet& packet);
  void acknowledge(QueuePair& pair, std::int64_t psn, const Packet& packet);

  Packet reply_to(const Packet& packet, Kind kind, std::uint32_t psn) const {
    const int echo = packet.ecn() == Ecn::congested ? Packet::echo : 0;
    return {
        .src = id_,
        .dst = packet.src,
        .qp = packet.qp,
        .psn = psn,
        .entropy = reply_entropy(packet.entropy),
        .bytes = ack_bytes_,
        .kind = kind,
        .tos = static_cast<std::uint8_t>(dscp_[packet.priority()] << 2),
        .flags = static_cast<std::uint16_t>((packet.flags & (Packet::priority_bits | Packet::tcp | echo)) | tag_flag_),
        .ttl = Packet::initial_ttl};
  }
  QueuePair* find_pair(std::uint32_t number) const {
    QueuePair* pair = pairs_[number % (1 << QueuePair::slot_bits)].get();
    return pair != nullptr && pair->head.qp == number ? pair : nullptr;
  }

  // connections.cpp: queue pairs and their messages.
  QueuePair* open(const WorkRequest& request);
  void close(QueuePair& pair);
  void shed_idle_connections();
  void complete_works(QueuePair& pair);
  void fail(QueuePair& pair);
  Time idle_time(const QueuePair& pair, Bytes size, std::uint16_t first_header);
  std::uint16_t frame_bytes(const Packet& head, std::int64_t payload, std::uint16_t first_header = 0) const;

  // sender.cpp: unusual packets, congestion signals and loss recovery.
  void make_special_packet(QueuePair& pair, Packet& packet);
  void on_feedback(const Packet& packet);
  void follow_ack(QueuePair& pair, const Packet& packet, std::int64_t newly_acked);
  void notify(QueuePair& pair, int strength);
  void report_loss(QueuePair& pair, bool timeout);
  void catch_up(QueuePair& pair);
  bool must_wait_after_catching_up(QueuePair& pair);
  void repace(QueuePair& pair);
  void shift_phase(QueuePair& pair);
  void make_control(QueuePair& pair);
  void obey_control(QueuePair& pair);
  void go_back(QueuePair& pair);
  void watch_timeout(Time deadline);
  void on_timeouts();
  void on_timeout(QueuePair& pair);
  AckFacts facts_of(const QueuePair& pair) const;

  // receiver.cpp: whatever is not the next packet in order.
  void on_unusual_data(PortIndex in, Packet& packet, Responder& responder);
  bool place(PortIndex in, const Packet& packet, Responder& responder);
  void notify_sender(PortIndex in, const Packet& packet, Responder& responder);
  void report_holes(Reassembly& reassembly);
  void on_holes_timer();

  // receive_buffer.cpp: a host that is slower than its link.
  void hold_for_host(PortIndex in, const Packet& packet);
  void on_drain_timer();
  void update_pauses();

  // nic_setup.cpp.
  PortIndex reply_port(PortIndex in, HostId to) const;
  void receive_rare(PortIndex in, Packet& packet);
  void on_rare_timer(std::uint32_t id);
  void on_message(const Packet& packet);

  Context& context_;
  Workspace& workspace_;
  std::vector<NicPort> ports_;
  FlatTable<Responder> responders_;
  std::vector<std::unique_ptr<QueuePair>> pairs_;  // by slot
  std::uint64_t tickets_ = 0;
  Time timeout_wake_ = never;
  Time bus_free_;
  std::uint16_t gap_;
  std::uint16_t ack_bytes_;
  std::uint16_t tag_flag_;
  std::uint8_t reply_stop_mask_;  // the priorities whose pause holds replies too
  bool has_bus_limit_ = false;
  bool is_slow_ = false;
  PrioritySet ever_used_;
  bool has_several_ports_ = false;
  std::array<std::uint8_t, priority_count> dscp_{};
  HostId id_;
  std::unique_ptr<MultipathUnit> multipath_;  // if the fabric has such a transport
  // What the last queue pair to get a turn uses. They may dangle: they are only prefetched.
  std::array<const void*, 3> recent_{};
  MultipathFootprint footprint_;

  const Fabric& fabric_;
  const NicSettings& settings_;
  const Paths& paths_;
  const AlgorithmSet& algorithms_;
  const Routes* routes_;
  bool routes_are_final_ = false;
  EndpointClient& client_;
  Time cnp_interval_;
  bool limits_cnps_by_port_ = false;
  Serialiser bus_;
  Time processor_free_;
  FlatTable<QueuePair*> connections_;
  std::size_t connections_to_shed_at_ = 64;
  std::vector<std::uint32_t> free_numbers_;
  std::vector<std::uint64_t> flows_with_holes_;
  Time holes_wake_ = never;
  std::vector<PortId> scratch_;
  FlatTable<PortIndex> moved_reductions_;  // by group
  Random random_;
  std::unique_ptr<ReceiveBuffer> receive_buffer_;
  NicOutlet* outlet_ = nullptr;
};

struct Nic::ReceiveBuffer {
  PacketQueue cells;
  Bytes held;
  Serialiser drain;
  Time free_at;
  bool timer_pending = false;
  PrioritySet full;    // priorities that are paused for lack of room
  PrioritySet storm;   // for no reason
  PrioritySet outlet;  // and for a real endpoint
};

}  // namespace nodrop
