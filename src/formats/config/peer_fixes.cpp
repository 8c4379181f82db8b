#include "formats/config/peer_fixes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "formats/config/names.hpp"
#include "formats/config/origin_file.hpp"
#include "formats/config/unmodelled.hpp"

namespace nodrop::configs {

PeerFixes::PeerFixes(const ImportRecord& record, const Fabric& fabric) : record_(record), fabric_(fabric) {
  for (const Value& seen : record.stored_observations().items()) {
    for (const Value& port : seen["ports"].items())
      note_flaw(seen["rule"].string(), seen["node"].string() + ':' + port.string());
  }
}

void PeerFixes::group_ports() {
  kind_of_.assign(fabric_.ports.size(), no_id);
  std::map<std::tuple<std::int64_t, std::int64_t, const PortProfile*, int>, std::uint32_t> known;
  for (const NodeId node : fabric_.switches()) {
    const Value& of_switch = record_.entry(node)["commands"];
    for (const PortId port : fabric_.ports_of(node)) {
      const Value& of_port = record_.port_entry(port)["commands"];
      if (!fabric_.ports[port].is_live() || !of_switch.is_integer() || !of_port.is_integer()) continue;
      const auto [found, is_new] = known.try_emplace(
          {of_switch.integer(), of_port.integer(), &fabric_.profile(port), fabric_.nodes[node].level}, kinds_.size());
      if (is_new) kinds_.push_back({{}, of_switch.integer(), of_port.integer()});
      kinds_[kind_of_[port] = found->second].ports.push_back(port);
    }
  }
}

// The port's own, the switch's, and those of every profile that these name.
std::vector<Command> PeerFixes::commands_reaching(std::int64_t of_switch, std::int64_t of_port) const {
  const std::vector<Value>& lists = record_.command_lists().items();
  if (std::min(of_switch, of_port) < 0 || std::max(of_switch, of_port) >= std::ssize(lists)) return {};
  std::vector<Command> all = commands_of(lists[of_switch]);
  for (Command& command : commands_of(lists[of_port])) all.push_back(std::move(command));
  std::set<std::string, std::less<>> names = {""};
  std::vector<bool> reached(all.size());
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (reached[i] || !names.contains(all[i].owner)) continue;
      reached[i] = has_grown = true;
      for (const std::string_view line : split(all[i].text, '\n')) {
        for (const std::string_view word : split_words(line)) names.emplace(word);
      }
    }
  }
  std::erase_if(all, [&](const Command& command) { return !names.contains(command.owner); });
  return all;
}

const Edit& PeerFixes::difference(const Kind& own, const Kind& peer) {
  const auto [found, is_new] = differences_.try_emplace({own.of_switch, own.of_port, peer.of_switch, peer.of_port});
  Edit& edit = found->second;
  if (!is_new) return edit;
  const std::vector<Command> has = commands_reaching(own.of_switch, own.of_port),
                             wants = commands_reaching(peer.of_switch, peer.of_port);
  std::set<std::string> present, wanted, wanted_owners;
  for (const Command& command : commands_of(record_.command_lists().items().at(own.of_switch)))
    present.insert(command.text);
  for (const Command& command : has) present.insert(command.text);
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> replaced;
  for (const Command& command : wants) {
    wanted.insert(command.text);
    wanted_owners.insert(command.owner);
    if (present.contains(command.text)) continue;
    edit.added.push_back(command.text);
    replaced.emplace(command.owner, command.block(), command.key);
  }
  for (const Command& command : has) {
    // A profile that the port ceases to use is left as it is, for others may.
    const bool is_in_use = command.owner.empty() || wanted_owners.contains(command.owner);
    if (is_in_use && !wanted.contains(command.text) &&
        !replaced.contains({command.owner, command.block(), command.key}))
      edit.removed.push_back(command.text);
  }
  return edit;
}

// What is sound on a short cable need not be on a longer one.
bool PeerFixes::shortens_headroom(const Edit& edit, PortId port, PortId peer) const {
  const Time delay = fabric_.ports[port].delay;
  if (fabric_.ports[peer].delay >= delay) return false;
  const Value& metres = record_.port_entry(peer)["unmodelled"][sized_metres_name];
  if (metres.is_number() && metres.number() < delay / 5_ns) return true;
  const auto sets_headroom = [](const std::string& command) {
    return mentions_any(command, {" hdrm ", "long-distance", "port-buffer", "pause buffer-size", "ingress headroom"});
  };
  return std::ranges::any_of(edit.removed, sets_headroom) || std::ranges::any_of(edit.added, sets_headroom);
}

std::optional<Edit> PeerFixes::edit_for(PortId port, const std::string& rule,
                                        const std::function<bool(PortId)>& suits) {
  constexpr std::size_t most_commands = 12, most_tries = 4;
  if (kind_of_.empty()) group_ports();
  if (kind_of_[port] == no_id) return std::nullopt;
  const Kind& own = kinds_[kind_of_[port]];
  const auto role = [&](PortId id) {
    return std::pair(fabric_.nodes[fabric_.ports[id].node].level, fabric_.nodes[fabric_.peer_node(id)].level);
  };
  const auto dialect = [&](PortId id) -> const Value& { return record_.entry(fabric_.ports[id].node)["dialect"]; };
  const auto flaws = [&](PortId id) -> const std::set<std::string>& { return flaws_[fabric_.port_label(id)]; };
  const auto is_sound = [&](PortId id) {
    return !fabric_.profile(id).lossless.empty() && !flaws(id).contains(rule) && suits(id);
  };
  std::vector<const Kind*> peers;
  for (const Kind& kind : kinds_) {
    const bool differs = kind.of_switch != own.of_switch || kind.of_port != own.of_port;
    if (differs && dialect(kind.ports.front()) == dialect(port) && is_sound(kind.ports.front())) peers.push_back(&kind);
  }
  std::ranges::stable_sort(peers, std::greater{}, [&](const Kind* kind) {
    const PortId peer = kind->ports.front();
    return std::tuple(kind->of_switch == own.of_switch, -std::ssize(flaws(peer)), role(peer) == role(port),
                      fabric_.ports[peer].speed == fabric_.ports[port].speed, kind->ports.size());
  });
  const std::string& lag = record_.port_entry(port)["lag"].string();
  for (std::size_t i = 0; i < std::min(peers.size(), most_tries); ++i) {
    Edit edit = difference(own, *peers[i]);
    if (shortens_headroom(edit, port, peers[i]->ports.front())) continue;
    // A port that lacks an MTU may have a smaller one than it seems, as a routed one does.
    if (!is_one_of(rule, {"mtu", "odd-one-out"}))
      std::erase_if(edit.removed, [](const std::string& command) { return mentions_any(command, {"mtu", "jumbo"}); });
    const bool lacks_lag = lag.empty() && edit.with(Command::lag_mark, "") != edit;
    if (edit.empty() || lacks_lag || edit.added.size() + edit.removed.size() > most_commands) continue;
    return edit.with(Command::port_mark, fabric_.port_name(port)).with(Command::lag_mark, lag);
  }
  return std::nullopt;
}

void PeerFixes::improve(std::vector<Observation>& observations) {
  for (Observation& seen : observations) {
    const auto node = fabric_.ids.find(seen.node);
    if (!seen.may_copy_peer || node == fabric_.ids.end()) continue;
    Edit whole;
    bool is_complete = true;
    for (const PortId port : fabric_.ports_of(node->second)) {
      if (!is_complete || std::ranges::find(seen.ports, fabric_.port_name(port)) == seen.ports.end()) continue;
      const std::optional<Edit> edit = edit_for(port, seen.rule, [](PortId) { return true; });
      is_complete = edit.has_value();
      if (edit) whole.add(*edit);
    }
    if (is_complete && !whole.empty()) seen.edit = whole;
  }
}

}  // namespace nodrop::configs
