#include "core/limits.hpp"
#include "fabric/fabric.hpp"
#include "fabric/selection.hpp"
#include "workload/flows/flow_list.hpp"

namespace nodrop {
namespace {

struct IncastKeys {
  Value from = "all";
  Value to;
  Bytes size;

  void declare(Parameters& p) {
    p.add("from", from, "The senders. The receiver is left out, and a host that is named twice sends twice.");
    p.add("to", to, "The receiving host.").required();
    p.add("size", size, "The payload of each sender.").between(1_B, limits::message_size).required();
  }

  std::unique_ptr<Traffic> build(const TrafficContext& context) const {
    const HostId receiver = select_host(context.fabric, to);
    FlowList list;
    for (const HostId sender : select_hosts(context.fabric, from)) {
      if (sender != receiver) list.flows.push_back(listed_flow(context, sender, receiver, size));
    }
    if (list.flows.empty()) {
      throw InputError(to.place, context.fabric.nodes[receiver].name + " would send to itself",
                       "name other hosts in `from`");
    }
    return flow_list_traffic(std::move(list), context);
  }
};

}  // namespace

TrafficKind incast_traffic() { return traffic_kind<IncastKeys>("incast", "Many hosts send to one at once."); }

}  // namespace nodrop
