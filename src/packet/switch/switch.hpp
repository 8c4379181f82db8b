#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "fabric/fabric.hpp"
#include "fabric/routing/flow_hash.hpp"
#include "packet/port/transceiver.hpp"
#include "packet/switch/marker.hpp"
#include "packet/switch/mechanism.hpp"
#include "packet/switch/shared_buffer.hpp"

namespace nodrop {

// An ordinary packet needs only the first cache line.
struct alignas(64) EgressQueue {
  std::int64_t frames = 0;
  std::int64_t bytes = 0;
  std::int64_t data_frames = 0;
  std::int64_t queued = 0;  // in whole cells, and with the priority's express queue
  PacketQueue cells;
  std::uint32_t calm = 0;  // a queue up to this length meets no limit and marks nothing
  std::uint32_t calm_peak = 0;
  double waited_ps = 0;

  std::int64_t peak = 0;  // unless `calm_peak` is more
  Marker marker;
  bool marks_on_enqueue = false;
  bool never_drops_lossless = false;  // something else keeps it within its limit
  EgressLimits limits;

  std::int64_t marked = 0;
  PacketQueue express;  // queue 8 + priority, which goes first
};

// A shared-buffer, output-queued switch. A frame gives its buffer back when it starts to leave, so one that finds its
// port idle takes none.
class Switch final : public Actor {
 public:
  Switch(const Fabric& fabric, NodeId node, const SwitchingPlan& plan, std::span<const MechanismKind> kinds,
         Workspace& workspace);
  ~Switch() override;

  void run() override;
  void prefetch(std::size_t events) const override;

  // From outside, through Scheduler::act.
  void start();
  void set_routes(const Routes& routes);
  void on_port_changed(PortIndex port);

  PrioritySet counted_priorities(PortIndex port) const;  // the others' counters are 0
  PortCounters counters(PortIndex port, int priority, Time now) const;
  bool uses(int priority) const { return lanes_[priority].egress != nullptr; }
  bool is_empty() const;  // of packets and of charges
  const std::vector<std::unique_ptr<Mechanism>>& mechanisms() const { return mechanisms_; }
  static const std::string& name_of(const Mechanism& mechanism) { return mechanism.name_; }

  // The rest is for mechanisms.
  const Fabric& fabric() const { return fabric_; }
  const SwitchSettings& settings() const { return fabric_.settings(node_); }
  const SwitchingPlan& plan() const { return plan_; }
  const Routes& routes() const { return *routes_; }
  NodeId id() const { return node_; }
  Time now() const { return context_.now(); }
  Workspace& workspace() { return workspace_; }
  Random& random() { return random_; }
  std::uint64_t dice_key() const { return dice_key_; }
  const FlowHash& hash() const { return hash_; }
  const SharedBuffer& buffer() const { return buffer_; }

  PortIndex port_count() const { return ports_.size(); }
  Transceiver& port(PortIndex index) { return ports_[index]; }
  const Transceiver& port(PortIndex index) const { return ports_[index]; }
  NodeId peer(PortIndex index) const { return fabric_.peer_node(ports_[index].id()); }
  bool faces_host(PortIndex index) const { return fabric_.is_host(peer(index)); }
  template <class Test>
  bool any_port(Test test) const {
    return std::any_of(ports_.begin(), ports_.end(), [&](const Transceiver& port) { return test(port.profile()); });
  }
  template <class Test>
  bool any_queue(Test test) const {
    return any_port([&](const PortProfile& port) { return std::any_of(port.queues.begin(), port.queues.end(), test); });
  }

  IngressGroup& ingress(PortIndex index, int priority) { return lane(priority).ingress[index]; }
  EgressQueue& egress(PortIndex index, int priority) { return lane(priority).egress[index]; }
  std::int64_t queued(PortIndex index) const;  // over all priorities

  // The next hops toward a host; none if there is no route. Valid until the next call.
  std::span<const PortIndex> next_hops(HostId destination);
  void balance_with(Mechanism& balancer) { balancer_ = &balancer; }

  // A packet that this switch makes. Pass the cell to forward, or set `out` and pass it to accept.
  QueuedPacket& make(const Packet& packet, int priority);

  // The stages, each of which goes on to the next: routing; the idle port or the buffer; the queue.
  void forward(QueuedPacket& cell);
  void accept(QueuedPacket& cell);
  void enqueue(QueuedPacket& cell);

  // For a mechanism with queues of its own. `charge` drops or trims the cell if it does not fit, and says whether it
  // did.
  bool charge(QueuedPacket& cell);
  void release(const QueuedPacket& cell);

  // Both end a cell that is not charged.
  void drop(QueuedPacket& cell, DropCause cause);
  void absorb(QueuedPacket& cell);

  void flush(PortIndex index, int priority, DropCause cause);
  void mark(QueuedPacket& cell);

  // Keeps the peer of an ingress port paused until as many calls have let it go.
  void hold_peer(PortIndex index, int priority, bool hold);

 private:
  struct Lane {  // one priority on every port, made when first used
    std::unique_ptr<EgressQueue[]> egress;
    std::unique_ptr<IngressGroup[]> ingress;
  };
  struct PortRun {  // a group of next hops. It is empty unless they are consecutive ports
    PortIndex first = 0;
    PortIndex size = 0;
  };
  template <bool Extended>
  struct Handler;

  Lane& lane(int priority) {
    if (lanes_[priority].egress == nullptr) [[unlikely]]
      open_lane(priority);
    return lanes_[priority];
  }
  void open_lane(int priority);
  int classify(PortIndex in, const Packet& packet) const;
  int classify_slowly(PortIndex in, const Packet& packet) const;

  void receive_plainly(Context& context, PortIndex in, Packet& packet);
  void queue_with_care(QueuedPacket& cell);
  void receive(PortIndex in, const Packet& packet);
  void on_other_timer(std::uint32_t id);
  QueuedPacket& hold(PortIndex in, const Packet& packet, int priority);
  bool charge_now(QueuedPacket& cell, IngressGroup* group, EgressQueue& queue);
  bool charge_beyond_shared(QueuedPacket& cell, IngressGroup& group, SharedBuffer::Room room);
  bool on_overflow(QueuedPacket& cell, EgressQueue& queue, DropCause cause);
  void trim(QueuedPacket& cell, const SwitchSettings& settings);
  std::span<const PortIndex> source_hop(Packet& packet);
  void release_now(const QueuedPacket& cell, const Lane& of_group);
  void resume(PortIndex index, int priority);
  void depart(QueuedPacket& cell);
  void push(Context& context, QueuedPacket& cell, PacketQueue& cells, EgressQueue& queue, Transceiver& port,
            int priority);
  void serve(PortIndex index);
  void serve_plainly(Context& context, PortIndex index);
  QueuedPacket& pop(PortIndex index, int priority);

  Context& context_;
  Workspace& workspace_;
  std::vector<Transceiver> ports_;
  const EgressQueue* first_egress_ = nullptr;  // of the lane that was opened first, which is mostly the busy one
  const IngressGroup* first_ingress_ = nullptr;
  const EgressQueue* second_egress_ = nullptr;
  std::vector<PortRun> runs_;  // by group
  const Routes::Destination* destinations_ = nullptr;
  const Routes::GroupIndex* row_ = nullptr;
  const Routes::Group* groups_ = nullptr;
  const PortIndex* members_ = nullptr;
  std::array<Lane, priority_count> lanes_;
  FlowHash hash_;
  SharedBuffer buffer_;
  Random random_;
  std::uint64_t dice_key_;
  PrioritySet open_lanes_;
  PrioritySet pooled_lanes_;       // lossy on every port, and without reserves
  bool is_plain_ = true;           // no mechanisms, source routes or faults, and its ports class alike
  bool ports_class_alike_ = true;  // by DSCP, through priorities_
  std::array<std::uint8_t, 64> priorities_{};

  const Fabric& fabric_;
  const SwitchingPlan& plan_;
  const Routes* routes_ = nullptr;
  NodeId node_;
  std::vector<std::unique_ptr<Mechanism>> mechanisms_;
  Mechanism* balancer_ = nullptr;
  std::vector<PortIndex> attached_ports_;
};

}  // namespace nodrop
