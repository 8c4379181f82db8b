#include <fmt/core.h>

#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "formats/format.hpp"

namespace nodrop {
namespace {

std::string dot_string(const std::string& text) {
  std::string result = "\"";
  for (const char c : printable(text)) result += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return result + '"';
}

// `function` is the attribute that Cumulus's topology files use for a node's role.
Exported write_graph(const Scenario& /*scenario*/, const Fabric& fabric) {
  std::string out = "graph fabric {\n";
  for (NodeId node = 0; node < fabric.node_count(); ++node) {
    out += fmt::format("  {} [{}]\n", dot_string(fabric.nodes[node].name),
                       fabric.is_host(node) ? R"(function="host")" : R"(function="switch" shape=box)");
  }
  const auto end = [&](PortId port) {
    return dot_string(fabric.nodes[fabric.ports[port].node].name) + ':' + dot_string(fabric.port_name(port));
  };
  for (PortId id = 0; id < fabric.ports.size(); ++id) {
    const Port& port = fabric.ports[id];
    if (port.peer == no_id || port.peer > id) continue;
    out += fmt::format("  {} -- {} [speed=\"{}\" length=\"{:.10g}m\"{}]\n", end(id), end(port.peer),
                       to_text(port.speed), port.delay / 5_ns, port.down ? " style=dashed" : "");
  }
  return {{{"fabric.dot", out + "}\n"}}, {}};
}

}  // namespace

Exporter dot_exporter() { return {"dot", "the nodes and links, for Graphviz", write_graph}; }

}  // namespace nodrop
