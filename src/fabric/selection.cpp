#include "fabric/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

class Selector {
 public:
  Selector(const Network& network, bool hosts_only)
      : network_(network), count_(hosts_only ? network.host_count : network.node_count()), hosts_only_(hosts_only) {}

  std::vector<NodeId> select(const Value& selection) {
    add(selection);
    if (nodes_.empty()) throw InputError(selection.place, fmt::format("this names no {}", noun()), hint());
    return std::move(nodes_);
  }

 private:
  const char* noun() const { return hosts_only_ ? "host" : "node"; }
  std::string hint() const { return fmt::format("use a name, or a host number from 0 to {}", network_.host_count - 1); }

  void add(const Value& selection) {
    for (const Value& item : selection.items()) add(item);
    if (selection.is_list()) return;
    place_ = selection.place;
    const std::string text = selection.text();
    if (selection.is_integer()) return push(numbered(selection.integer()));
    if (const auto node = find_node(network_, text)) return push(*node);
    for (const std::string_view part : split(text, ',')) add_part(trim(part));
  }

  void add_part(std::string_view part) {
    if (const auto node = single(part)) return push(*node);
    if (add_range(part)) return;
    const std::size_t before = nodes_.size();
    const std::string_view pattern = lower(part) == "all" ? "*" : part;
    const NodeId last = hosts_only_ && pattern == "*" ? network_.gpu_count() : count_;
    for (NodeId node = 0; node < last; ++node) {
      if (matches_pattern(pattern, network_.nodes[node].name)) push(node);
    }
    if (nodes_.size() > before) return;
    std::vector<std::string> names;
    for (NodeId node = 0; node < count_; ++node) names.push_back(network_.nodes[node].name);
    throw InputError(place_, fmt::format("there is no {} {}", noun(), in_quotes(part)),
                     nearest(part, names) ? suggest(part, names) : hint());
  }

  bool add_range(std::string_view part) {
    const std::size_t colon = part.rfind(':');
    const auto step = colon == std::string_view::npos ? 1 : parse_integer(part.substr(colon + 1));
    if (!step || *step < 1 || *step > limits::hosts) return false;
    part = part.substr(0, colon);
    for (const std::string_view dash : {"-", "..", "–"}) {
      for (std::size_t at = 0; (at = part.find(dash, at + 1)) != std::string_view::npos;) {
        const std::string_view from = trim(part.substr(0, at));
        std::string to(trim(part.substr(at + dash.size())));
        if (parse_integer(to)) to.insert(0, from.substr(0, from.find_last_not_of("0123456789") + 1));  // "spine0-3"
        const std::optional<NodeId> first = single(from), last = first ? single(to) : std::nullopt;
        if (!last) continue;
        if (*last < *first) throw InputError(place_, in_quotes(part) + " runs backwards", "put the lower end first");
        for (std::int64_t node = *first; node <= *last; node += *step) push(node);
        return true;
      }
    }
    return false;
  }

  std::optional<NodeId> single(std::string_view text) const {
    const auto number = parse_integer(text);
    return number && !network_.ids.contains(std::string(text)) ? numbered(*number) : find_node(network_, text);
  }

  NodeId numbered(std::int64_t number) const {
    if (number >= 0 && number < network_.host_count) return number;
    throw InputError(place_, fmt::format("there is no host {}", number), hint());
  }

  void push(NodeId node) {
    if (node >= count_)
      throw InputError(place_, in_quotes(network_.nodes[node].name) + " is a switch, not a host", hint());
    if (std::ssize(nodes_) >= 2 * limits::hosts) throw InputError(place_, "this names nodes many times over");
    nodes_.push_back(node);
  }

  const Network& network_;
  NodeId count_;
  bool hosts_only_;
  Place place_;
  std::vector<NodeId> nodes_;
};

NodeId only(const std::vector<NodeId>& nodes, const Value& selection) {
  if (nodes.size() == 1) return nodes.front();
  throw InputError(selection.place, fmt::format("{} names {} nodes", in_quotes(selection.text()), nodes.size()),
                   "name one");
}

struct LinkEnd {
  NodeId node;
  Value port;
};

LinkEnd read_end(const Network& network, const Value& end) {
  const std::string text = end.text();
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos || find_node(network, text)) return {select_node(network, end), "*"};
  Value node = text.substr(0, colon);
  node.place = end.place;
  return {select_node(network, node), text.substr(colon + 1)};
}

}  // namespace

std::optional<NodeId> find_node(const Network& network, std::string_view name) {
  for (const std::string& spelling : {std::string(name), lower(name)}) {
    if (const auto found = network.ids.find(spelling); found != network.ids.end()) return found->second;
  }
  if (parse_integer(name) || name.find_first_of("*?") != std::string_view::npos) return std::nullopt;
  for (NodeId node = 0; node < network.node_count(); ++node) {
    if (matches_pattern(name, network.nodes[node].name)) return node;
  }
  return std::nullopt;
}

std::vector<NodeId> select_nodes(const Network& network, const Value& selection) {
  return Selector(network, false).select(selection);
}

std::vector<HostId> select_hosts(const Network& network, const Value& selection) {
  return Selector(network, true).select(selection);
}

NodeId select_node(const Network& network, const Value& selection) {
  return only(select_nodes(network, selection), selection);
}

HostId select_host(const Network& network, const Value& selection) {
  return only(select_hosts(network, selection), selection);
}

bool port_matches(const Network& network, PortId port, const Value& selection) {
  const auto matches = [&](const Value& item) { return port_matches(network, port, item); };
  if (selection.is_list()) return std::ranges::any_of(selection.items(), matches);
  const std::string name = network.port_name(port), text = selection.text();
  const bool numbered = network.ports[port].name == no_id;
  for (const std::string_view part : split(text, ',')) {
    if (matches_pattern(trim(part), name)) return true;
    const std::vector<std::string_view> ends = split(part, '-');
    const auto first = parse_integer(ends.front()), last = parse_integer(ends.back());
    if (numbered && first && last && network.index_of(port) >= *first && network.index_of(port) <= *last) return true;
  }
  return false;
}

std::vector<PortId> select_links(const Network& network, const Value& ends) {
  if (ends.items().size() != 2) {
    throw InputError(ends.place, "a link is a list of its two ends", R"(write it like ["leaf0", "spine1"])");
  }
  const LinkEnd near = read_end(network, ends.items()[0]), far = read_end(network, ends.items()[1]);
  std::vector<PortId> found;
  std::vector<std::string> links;
  for (const PortId port : network.ports_of(near.node)) {
    if (network.peer_node(port) == far.node && port_matches(network, port, near.port) &&
        port_matches(network, network.ports[port].peer, far.port)) {
      found.push_back(port);
    }
  }
  if (!found.empty()) return found;
  for (const PortId port : network.ports_of(near.node)) links.push_back(network.link_label(port));
  throw InputError(ends.place,
                   fmt::format("there is no link between {} and {}", ends.items()[0].text(), ends.items()[1].text()),
                   "choose from " + abridged(links, 8));
}

}  // namespace nodrop
