// QCN's feedback. Real QCN stops at a router; this one is addressed like a CNP and crosses any fabric.
#include "core/flat_table.hpp"
#include "fabric/qcn_point.hpp"
#include "packet/switch/mechanisms/shared.hpp"

namespace nodrop {
namespace {

class QcnSampler final : public Mechanism {
 public:
  using Mechanism::Mechanism;

  static bool is_on(const Switch& owner) { return owner.plan().qcn; }

  bool on_routed(QueuedPacket& cell) override {
    if (cell.packet.kind != Kind::data || !cell.packet.has(Packet::wants_feedback)) return true;
    QcnPoint& point = points_[lane_key(cell.out, cell.priority())];
    if ((point.until_sample -= cell.packet.bytes) > 0) return true;
    const int strength = point.sample(switch_.settings().qcn, switch_.port(cell.out).speed(),
                                      switch_.egress(cell.out, cell.priority()).queued, switch_.random().uniform());
    if (strength == 0) return true;
    ++actions;
    notify_sender(switch_, cell.packet, Kind::feedback, strength);
    return true;
  }

 private:
  FlatTable<QcnPoint> points_;
};

}  // namespace

MechanismKind qcn_mechanism() { return mechanism_kind<QcnSampler>("qcn", "", 62); }

}  // namespace nodrop
