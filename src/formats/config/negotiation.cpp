// PFC on links whose ends leave it to DCBX. By Cisco's NX-API reference, a port in mode `auto` advertises its no-drop
// priorities, and has PFC only if the peer's match.

#include <algorithm>

#include "formats/config/names.hpp"
#include "formats/config/site.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

bool is_willing(const Site& site, PortAt at) {
  if (!site.config(at).settings.is(Field::negotiated, true)) return false;
  const Settings device = site.config(at).settings_of(site.port(at));
  return device.is(Field::negotiated, true) &&
         (device.stated(Field::pfc) == nullptr || device.is(Field::pfc, FlowControl::pfc));
}

PrioritySet advertised(const Site& site, PortAt at) {
  const Settings device = site.config(at).settings_of(site.port(at));
  PrioritySet priorities;
  for (int p = 0; p < priority_count; ++p) {
    if (device.is(Field::lossless, true, p)) priorities.add(p);
  }
  return priorities;
}

bool is_shown_pausing(const Site& site, PortAt at) {
  return std::ranges::any_of(site.config(at).states, [&](const PortState& state) {
    return state.paused && !state.paused->empty() && port_key(state.port) == port_key(site.port(at).name);
  });
}

}  // namespace

void negotiate_pfc(Site& site) {
  for (int node = 0; node < std::ssize(site.inputs.switches); ++node) {
    for (int index = 0; index < std::ssize(site.wiring.wires[node]); ++index) {
      const PortAt at{node, index}, peer = site.wire(at).peer;
      if (!peer.exists() || !is_willing(site, at)) continue;
      PortConfig& port = site.inputs.switches[node].ports[index];
      if (is_willing(site, peer) && advertised(site, at).bits == advertised(site, peer).bits) {
        if (port.settings.stated(Field::pfc) == nullptr)
          port.settings.set(Field::pfc, every, FlowControl::pfc, port.origin);
      } else if (site.config(peer).dialect == site.config(at).dialect && !is_shown_pausing(site, at)) {
        // A line that spells out `auto` gains nothing over the default.
        const Settings device = site.config(at).settings_of(port);
        if (const Setting* line = device.stated(Field::pfc))
          port.settings.set(Field::pfc, every, FlowControl::off, line->origin);
      }
    }
  }
}

}  // namespace nodrop::configs
