#include "scenario/routing_settings.hpp"

#include "scenario/parameters.hpp"

namespace nodrop {

void RoutingSettings::declare(Parameters& p) {
  p.choice("mode", mode, {"shortest", "up-down"},
           "All shortest paths over live links, or only those that go up and then down, as BGP gives when the "
           "spines share one AS.");
  p.add("detect", detect, "Until the ends of a failed link repair their routes locally.").between(0_ns, 1000_s);
  p.add("converge", converge, "From a failure or repair until every switch has new routes.").between(0_ns, 1000_s);
  p.add("static", static_routes,
        "Static routes: a list of tables with `switch`, `to` (hosts), `via` (neighbours) or `ports`, and `metric`. "
        "The lowest metric with a live link wins; the default is 1, and computed routes have 100.");
}

}  // namespace nodrop
