#pragma once

#include <vector>

#include "packet/switch/balance/balancer.hpp"
#include "packet/switch/flow_table.hpp"

namespace nodrop {

// Dynamic load balancing, after SAI's adaptive routing profile: a flow keeps its link until it has been silent for
// `lifetime`, and then takes the best one. A link's use is a moving average of samples. Unlike in SAI, each choice is
// charged to its link at once, and the charge fades as the samples catch up: a collective's flows all start together.
class LoadBalancer : public Balancer {
 public:
  LoadBalancer(Switch& owner, BalanceMode mode, Time lifetime);

  PortIndex choose(QueuedPacket& cell, Members members) override;
  void on_departure(QueuedPacket& cell) override;

 protected:
  virtual PortIndex best(const QueuedPacket& cell, Members members);

  // In eighths of the link: its use, the choices that its use does not show yet, its queue, and a pause.
  std::int64_t load(PortIndex port, int priority);
  Time queue_delay(PortIndex port) const;

  auto roll_for(const Packet& packet) const {
    return [this, dice = Dice(switch_.dice_key(), packet)](PortIndex port) {
      return dice.for_link(port, switch_.now(), settings_.flowlet_gap);
    };
  }

 private:
  struct Link {
    Time sampled;
    std::int64_t sent = 0;  // bytes since then
    double use = 0;
    double promised = 0;
  };
  struct Placement {
    Time promised_at;
    double promised = 0;
    PortIndex port = 0;
    PortIndex choices = 0;
  };

  Link& sampled(PortIndex port);
  void withdraw_promise(Placement& flow);
  FlowTable<Placement>::Entry* entry_of(std::uint64_t flow);

  Time lifetime_;
  std::vector<Link> links_;
  FlowTable<Placement> flows_;
  std::vector<Time> hashed_until_;  // by a hash of the flow; empty until the table has been full
};

}  // namespace nodrop
