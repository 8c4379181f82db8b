#include <fmt/core.h>

#include <set>
#include <utility>

#include "core/text.hpp"
#include "fabric/topology.hpp"

namespace nodrop {
namespace {

struct LinkEntry {
  Value ends;
  LinkKeys link;

  void declare(Parameters& p) {
    p.add("ends", ends, R"(The two ends, each "node" or "node:port".)").required();
    link.declare(p, "", "the link");
  }
};

class Cabler {
 public:
  explicit Cabler(NetworkBuilder& builder) : builder_(builder), network_(builder.network()) {}

  // An entry is a table, or just the list of its ends.
  void add(const Value& entry, bool spare) {
    entry_ = {};
    if (entry.is_table()) {
      parameters_.read(entry, spare ? "topology.spare_ports" : "topology.links");
    } else {
      entry_.ends = entry;
    }
    const LinkSpec link = entry_.link.over(builder_.link(), entry.place);
    const Value ends = spare && !entry_.ends.is_list() ? Value::list({entry_.ends}) : entry_.ends;
    if (spare) {
      for (const Value& name : ends.items()) {
        const End end = read_end(name);
        builder_.add_spare_port(end.node, end.port, link.speed);
      }
      return;
    }
    if (ends.items().size() != 2) {
      throw InputError(ends.place, "a link needs two ends", R"(write it like { ends = ["a", "s"] })");
    }
    const End a = read_end(ends.items()[0]), b = read_end(ends.items()[1]);
    if (a.node == b.node) throw InputError(ends.place, in_quotes(network_.nodes[a.node].name) + " is linked to itself");
    builder_.connect(a.node, b.node, link, a.port, b.port);
  }

  // A misspelt name in a link makes a new switch with that one link.
  void warn_of_slips() {
    constexpr std::size_t most = 20;
    std::vector<std::string> names;
    for (const Node& node : network_.nodes) names.push_back(node.name);
    for (const auto& [node, place] : implied_) {
      if (network_.nodes[node].port_count != 1 || network_.findings.size() >= most) continue;
      const std::string name = std::exchange(names[node], std::string(100, '?'));
      const std::optional<std::string> likely = nearest(name, names);
      names[node] = name;
      network_.findings.push_back({Severity::warning,
                                   "lone-switch",
                                   in_quotes(name) + " is taken for a switch, but has only one link",
                                   {to_text(place)},
                                   likely ? fmt::format("did you mean {}?", in_quotes(*likely))
                                          : "if it is a host, list it in topology.hosts"});
    }
  }

 private:
  struct End {
    NodeId node;
    std::string port;
  };

  End read_end(const Value& end) {
    const std::string text = end.text();
    if (end.is_list() || end.is_table()) throw InputError(end.place, "a link's end must be a name");
    if (end.is_integer() && !network_.ids.contains(text) && end.integer() >= 0 && end.integer() < network_.host_count) {
      return {static_cast<NodeId>(end.integer()), ""};
    }
    const std::size_t colon = network_.ids.contains(text) ? std::string::npos : text.find(':');
    const std::string name = text.substr(0, colon), port = colon == std::string::npos ? "" : text.substr(colon + 1);
    if (!network_.ids.contains(name)) implied_.emplace_back(builder_.add_switch(name, end.place), end.place);
    const NodeId node = network_.ids.at(name);
    if (!port.empty() && !used_ports_.emplace(node, port).second) {
      throw InputError(end.place, fmt::format("the port {} is used twice", in_quotes(text)), "a port takes one cable");
    }
    return {node, port};
  }

  static Parameters declared(LinkEntry& entry) {
    Parameters parameters;
    entry.declare(parameters);
    return parameters;
  }

  NetworkBuilder& builder_;
  Network& network_;
  LinkEntry entry_;
  Parameters parameters_ = declared(entry_);
  std::set<std::pair<NodeId, std::string>> used_ports_;
  std::vector<std::pair<NodeId, Place>> implied_;
};

struct Custom {
  Value hosts, switches, links, spare_ports;

  void declare(Parameters& p) {
    p.add("hosts", hosts, "The hosts' names in order, or their number.").required();
    p.add("switches", switches, "The switches' names, to fix their order.").by_default("every other name in `links`");
    p.add("links", links,
          R"(Each is `{ ends = ["a", "s:port"] }` with optional `speed` and `delay` or `cable`, or just `["a", "s"]`. )"
          "Repeat one for parallel links.")
        .required();
    p.add("spare_ports", spare_ports,
          R"(Switch ports with nothing attached: `"s:port"`, or `{ ends = [...], speed }`.)");
  }

  void build(NetworkBuilder& builder) const {
    builder.refuse_clos_options();
    for (const Value* list : {&hosts, &switches, &links, &spare_ports}) {
      if (list->is_list() || list->is_null() || (list == &hosts && hosts.integer() > 0)) continue;
      throw InputError(list->place, in_quotes(list->text()) + " is not a list", "put the entries in [ ]");
    }
    builder.reserve(hosts.number() + hosts.items().size(), switches.items().size(), links.items().size());
    builder.add_hosts(hosts.integer());
    for (const Value& name : hosts.items()) builder.add_host(name.text(), name.place);
    for (const Value& name : switches.items()) builder.add_switch(name.text(), name.place);
    Cabler cabler(builder);
    for (const Value& link : links.items()) cabler.add(link, false);
    for (const Value& port : spare_ports.items()) cabler.add(port, true);
    cabler.warn_of_slips();
    Network& network = builder.network();
    builder.reserve(network.host_count, network.switch_count(), 0);
    network.description = "custom";
  }
};

}  // namespace

TopologyKind custom_topology() { return topology_kind<Custom>("custom", "Any graph."); }

}  // namespace nodrop
