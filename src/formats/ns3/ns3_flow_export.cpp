#include "formats/ns3/ns3_flow_export.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/flow_lists/flow_table.hpp"
#include "fabric/selection.hpp"
#include "scenario/parameters.hpp"
#include "scenario/scenario.hpp"

namespace nodrop {
namespace {

// The keys of a [[traffic]] entry that the flow file can hold.
struct ListingKeys {
  std::string name, kind, format;
  Value from = "all", to, hosts = "all", file;
  Time start;
  Bytes size;
  std::int64_t shift = 0;
  int priority = 3;
  int destination_port = 100;

  void declare(Parameters& p) {
    p.add("name", name, "");
    p.add("kind", kind, "");
    p.add("format", format, "");
    p.add("from", from, "");
    p.add("to", to, "");
    p.add("hosts", hosts, "");
    p.add("file", file, "");
    p.add("start", start, "").between(0_ns, limits::time);
    p.add("size", size, "").between(1_B, limits::message_size);
    p.add("shift", shift, "").between(-limits::hosts, limits::hosts);
    p.add("priority", priority, "").between(0, 7);
    p.add("destination_port", destination_port, "").between(1, 65535);
  }
};

bool lists_flows(const Value& entry, const Scenario& scenario) {
  const std::string kind = plain_word(entry["kind"].text());
  const auto has = [&](const char* key) { return !entry[key].is_null(); };
  if (kind == "flow" || kind == "incast") return has("to") && has("size");
  if (kind == "permutation") return has("shift") && has("size");
  if (kind != "trace" || !has("file")) return false;
  if (has("format")) return plain_word(entry["format"].text()) == "csv";
  return lower(entry["file"].text()).ends_with(".csv") ||
         starts_with_flow_header(read_bytes(scenario.path_of(entry["file"]), entry["file"].place));
}

std::vector<ListedFlow> flows_of(const ListingKeys& keys, const Scenario& scenario, const Fabric& fabric,
                                 std::vector<Finding>& findings) {
  if (plain_word(keys.kind) == "trace") {
    const std::string path = scenario.path_of(keys.file);
    auto table = read_flow_table(read_text(path, keys.file.place), path, fabric, keys.priority);
    findings.insert(findings.end(), table.findings.begin(), table.findings.end());
    return std::move(table.flows);
  }
  const bool shifts = plain_word(keys.kind) == "permutation";
  const std::vector<HostId> senders = select_hosts(fabric, shifts ? keys.hosts : keys.from);
  const std::int64_t count = std::ssize(senders);
  std::vector<ListedFlow> flows;
  for (std::int64_t i = 0; i < count; ++i) {
    const HostId to = shifts ? senders[((i + keys.shift) % count + count) % count] : select_host(fabric, keys.to);
    if (senders[i] == to) continue;
    flows.push_back(
        {senders[i], to, keys.size, {}, 0, static_cast<std::uint16_t>(keys.destination_port), keys.priority});
  }
  return flows;
}

}  // namespace

std::string ns3_flow_text(const Scenario& scenario, const Fabric& fabric, std::vector<Finding>& findings) {
  std::vector<ListedFlow> all;
  for (Value entry : scenario.traffic.items()) {
    const auto warn = [&, name = entry["name"].text()](const std::string& message, const std::string& fix = "") {
      findings.push_back({Severity::warning,
                          "not-exported",
                          fmt::format("Traffic {} {}.", in_quotes(name), message),
                          {to_text(entry.place)},
                          fix});
    };
    const std::string replay =
        R"(run it with --out, and export a scenario whose one `trace` entry names its flows.csv)";
    if (!lists_flows(entry, scenario)) {
      warn("does not list its flows, and is left out", replay);
      continue;
    }
    ListingKeys keys;
    Parameters parameters;
    keys.declare(parameters);
    std::erase_if(entry.members(), [&](const Value::Member& member) {
      const bool is_known = std::ranges::count(parameters.all(), member.key, &Parameter::key) > 0;
      if (!is_known) warn(fmt::format("has {}, which ns-3 has no place for", in_quotes(member.key)));
      return !is_known;
    });
    parameters.read(entry, "traffic");
    std::vector<ListedFlow> flows = flows_of(keys, scenario, fabric, findings);
    if (const auto count = std::erase_if(flows, [](const ListedFlow& flow) { return flow.gate != no_id; })) {
      warn(fmt::format("has {} that wait for others, which are left out", counted(count, "flow")), replay);
    }
    if (const auto count = std::erase_if(flows, [](const ListedFlow& flow) { return flow.size.count > UINT32_MAX; })) {
      warn(fmt::format("has {} of 4GiB or more, which are left out", counted(count, "flow")), "split them");
    }
    for (ListedFlow& flow : flows) flow.start += keys.start + 2_s;
    all.insert(all.end(), flows.begin(), flows.end());
  }
  std::ranges::stable_sort(all, {}, &ListedFlow::start);
  std::string text = fmt::format("{}\n", all.size());
  for (const ListedFlow& flow : all) {
    const std::int64_t ns = flow.start.count / 1000;
    text += fmt::format("{} {} {} {} {} {}.{:09}\n", flow.from, flow.to, flow.priority, flow.destination_port,
                        flow.size.count, ns / 1'000'000'000, ns % 1'000'000'000);
  }
  return text;
}

}  // namespace nodrop
