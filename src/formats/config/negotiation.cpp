// PFC on links whose two ends leave it to DCBX.

#include "formats/config/site.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {

void negotiate_pfc(Site& site) {
  const auto is_willing = [&](PortAt at) {
    if (!site.config(at).settings.is(Field::negotiated, true)) return false;
    const Settings device = site.config(at).settings_of(site.port(at));
    return device.is(Field::negotiated, true) &&
           (device.stated(Field::pfc) == nullptr || device.is(Field::pfc, FlowControl::pfc));
  };
  for (int node = 0; node < std::ssize(site.inputs.switches); ++node) {
    for (int index = 0; index < std::ssize(site.wiring.wires[node]); ++index) {
      const PortAt at{node, index}, peer = site.wire(at).peer;
      if (!peer.exists() || !is_willing(at) || !is_willing(peer)) continue;
      PortConfig& port = site.inputs.switches[node].ports[index];
      if (port.settings.stated(Field::pfc) == nullptr)
        port.settings.set(Field::pfc, every, FlowControl::pfc, port.origin);
    }
  }
}

}  // namespace nodrop::configs
