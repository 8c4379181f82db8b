#include "core/limits.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "scenario/scenario.hpp"
#include "workload/server.hpp"
#include "workload/traffic_kind.hpp"

namespace nodrop {
namespace {

struct SharedKeys {
  std::string name;
  std::string kind;
  Time start;
  std::optional<int> priority;
  Channel channel;
  Message message;

  void declare(Parameters& p) {
    p.add("name", name, "For results and for `--set traffic.NAME.KEY`.").by_default("the kind");
    p.add("kind", kind, "One of the kinds below.").required();
    p.add("start", start, "When it begins.").between(0_ns, limits::time);
    p.add("priority", priority, "The priority of its packets.").between(0, 7).by_default("`3`; for TCP, `0`");
    p.add("cc", channel.cc, "Its congestion control.").by_default("`nic.cc`; for TCP, `reno`");
    p.choice("transport", channel.transport, {"roce", "tcp"}, "RoCEv2, or TCP with selective acknowledgements.");
    p.choice("verb", message.verb, {"write", "send", "read"}, "The RDMA operation that moves each message.");
    p.add("qps", message.queue_pairs, "Queue pairs that each message is split over.").between(1, 1024);
  }
};

}  // namespace

std::vector<Section> workload_sections() {
  std::vector<Section> sections = {section_of<SharedKeys>("traffic[]", "", "The work. Entries run side by side.")};
  for (const TrafficKind& kind : traffic_kinds()) sections.push_back(kind.section);
  return sections;
}

Workload read_workload(const Scenario& scenario, const Fabric& fabric) {
  const std::vector<TrafficKind> kinds = traffic_kinds();
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const TrafficKind& kind : kinds) names.push_back(kind.section.kind);

  read_server(scenario);  // mistakes in it are reported even if no entry uses it

  Workload workload;
  for (const Value& table : scenario.traffic.items()) {
    SharedKeys keys;
    Parameters parameters;
    keys.declare(parameters);
    const TrafficKind::Builder build = kinds[read_kind(table, "traffic", "kind", names)].read(table, parameters);
    keys.message.priority = keys.priority.value_or(keys.channel.transport == Transport::tcp ? 0 : 3);
    const std::uint64_t key = key_of(fabric.seed, purpose("traffic"), purpose(keys.name.c_str()));
    std::unique_ptr<Traffic> traffic = build({scenario, fabric, table, key, keys.message});
    traffic->name = keys.name;
    traffic->start = keys.start;
    traffic->channel = {keys.channel.transport, plain_word(keys.channel.cc), table["cc"].place};
    workload.push_back(std::move(traffic));
  }
  return workload;
}

}  // namespace nodrop
