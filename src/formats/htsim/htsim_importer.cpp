// The RoCE model of Broadcom's htsim (htsim_roce with lossless input queues), or the Ultra Ethernet
// Consortium's htsim_uec, in ordinary settings.
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "formats/htsim/htsim_matrix.hpp"
#include "formats/htsim/htsim_options.hpp"
#include "formats/htsim/htsim_uec.hpp"

namespace nodrop {
namespace {

struct HtsimFiles {
  std::optional<WordFile> fabric, matrix, command;
  HtsimOptions options;
};

HtsimFiles read_files(const ImportRequest& request) {
  HtsimFiles files;
  for (const std::string& path : request.paths) {
    WordFile file = read_word_file(path);
    const auto is = [&](std::string_view extension, std::string_view key) {
      return lower(path).ends_with(extension) ||
             std::ranges::any_of(file.lines, [&](const WordLine& line) { return lower(line.words[0]) == key; });
    };
    auto& slot = is(".topo", "tiers") ? files.fabric : is(".cm", "connections") ? files.matrix : files.command;
    if (slot) {
      file.lines[0].fail(fmt::format("this looks like the same kind of file as {}", in_quotes(slot->path)),
                         "give one .topo file, one .cm file and one command line");
    }
    slot = std::move(file);
  }
  if (files.command) files.options.read(*files.command);
  for (const std::string& assumption : request.assumptions) files.options.add(assumed_line(assumption));
  for (const auto& [name, slot] : {std::pair("topo", &files.fabric), std::pair("tm", &files.matrix)}) {
    if (*slot || !files.options.has(name)) continue;
    const WordLine option = files.options[name];
    *slot = read_word_file(locate_input(option.place.file, option.word(1, name), option.place));
  }
  return files;
}

HtsimFabric fabric_of(const HtsimFiles& files, const ImportRequest& request) {
  if (files.fabric) return read_htsim_fabric(*files.fabric);
  if (!files.matrix) throw InputError({request.paths[0], 1, 1}, "there is no fabric", "give a .topo or a .cm file too");
  const HtsimOptions& options = files.options;
  return built_in_htsim_fabric(htsim_nodes_line(*files.matrix), options["tiers"].integer(1, "tiers", 2, 3),
                               {options.link_speed(), options.microseconds("hop_latency", limits::link_delay),
                                options.microseconds("switch_latency", 1_ms)});
}

Time start_unit(const HtsimOptions& options) {
  if (!options.has("start_unit")) return options.is_uec() ? 1_us : Time{1};
  const std::string unit = options.choice("start_unit", {"ps", "ns", "us", "ignore"});
  return parse_time('1' + unit).value_or(Time{});
}

std::string balance_text(const HtsimOptions& options) {
  const std::string strategy = options.choice("strat", {"ecmp_host", "single", "ecmp_rr", "ecmp_ar"});
  if (strategy == "ecmp_rr") return "balance.mode = \"spray\"\n";
  if (strategy != "ecmp_ar") return "balance.mode = \"ecmp\"\n";
  return fmt::format("balance.mode = \"flowlet\"\nbalance.flowlet_gap = \"{}\"\n",
                     to_text(options.microseconds("ar_sticky_delta", 10_s)));
}

std::string settings_text(const HtsimOptions& options, const HtsimFabric& fabric) {
  options.choice("queue_type", {"lossless_input"});
  options.choice("host_queue_type", {"fair_prio"});
  const std::int64_t mtu = options["mtu"].integer(1, "mtu", 64, 16384);
  const WordLine thresholds = options["pfc_thresholds"];
  const std::int64_t low = thresholds.integer(1, "the low PFC threshold", 1, 1'000'000);
  const std::int64_t high = thresholds.integer(2, "the high PFC threshold", low, 1'000'000);
  return fmt::format(R"(
[wire]
header = 64
first_header = 0
ack = 64
gap = 0
payload_multiple = {0}  # every packet is full
telemetry = 0

[nic]
rdma_mtu = {0}
latency = "0ns"
cc = "none"
ack_every = 1
nak_repeat = "0ns"  # every packet out of order draws a NAK

[switch]
buffer = "1000GB"  # only PFC limits a queue
cell = 1
latency = "{1}"
ecn.mode = "off"
pfc.reaction = "0ns"
pfc.reserve = 0
pfc.pause_at = {2}  # {3} packets
pfc.resume_offset = {4}  # resume at {5}
{6})",
                     mtu, to_text(fabric.tiers[0].latency), high * mtu, high, (high - low) * mtu, low,
                     balance_text(options));
}

std::vector<Finding> differences(const HtsimFiles& files, const HtsimFabric& fabric, const HtsimMatrix& matrix) {
  const HtsimOptions& options = files.options;
  std::vector<Finding> findings =
      options.is_uec()
          ? uec_differences(options)
          : std::vector<Finding>{{Severity::note, "model-differs",
                                  "Here a pause is a frame that takes a link's delay; with a .topo file htsim's take "
                                  "no time. A packet stops "
                                  "counting against its port when it starts to leave, not when it has left. Lost "
                                  "packets are resent after a "
                                  "timeout. ECMP has another hash, so compare distributions, not single flows."}};
  const auto add = [&](bool applies, Severity severity, const char* rule, std::string message, std::string fix = "") {
    if (applies) findings.push_back({severity, rule, std::move(message), {}, std::move(fix)});
  };
  add(!files.command && !options.is_uec(), Severity::note, "assumed",
      "No command line was given. What --assume does not set has htsim's defaults: packets of 9,000 bytes, PFC "
      "thresholds of 12 and 15 packets, and ECMP. The run has no end time.");
  add(!files.matrix, Severity::note, "no-traffic", "There are no flows. Add a [[traffic]] entry to run the scenario.");
  add(matrix.has_starts && !options.is_uec() && !options.has("start_unit"), Severity::warning, "assumed",
      "Start times are read as picoseconds. Broadcom's RoCE model ignores them, and the Ultra Ethernet fork reads "
      "microseconds.",
      "choose with --assume start_unit=ps, us or ignore");
  add(matrix.has_receiver_triggers, Severity::warning, "model-differs",
      options.is_uec()
          ? "recv_done_trigger fires when the sender has the last ACK, half a round trip later than in htsim."
          : "recv_done_trigger fires when the sender has the last ACK. In htsim's RoCE model it never fires.");
  add(!fabric.failures.empty() && !options.is_uec(), Severity::warning, "model-differs",
      "The failed links are down, and routes avoid them. htsim's RoCE model ignores them.");
  add(files.command && options.link_speed() != fabric.tiers[0].speed, Severity::warning, "model-differs",
      fmt::format("Senders run at their links' {}. htsim paces them at its linkspeed, {}.",
                  to_text(fabric.tiers[0].speed), to_text(options.link_speed())));
  for (const char* name : {"start_delta", "ar_method"}) {
    add(options.has(name), Severity::warning, "not-modelled", fmt::format("The option {} has no effect here.", name));
  }
  return findings;
}

std::optional<Time> end_of_run(const HtsimFiles& files) {
  if (files.options.has("end")) return std::max(files.options.microseconds("end", limits::time), 1_ns);
  return files.command ? std::optional(1_ms) : std::nullopt;
}

// A flow that a host cannot finish in that time.
Bytes endless_size(Time end, Rate host_speed) {
  const double bytes = static_cast<double>(host_speed.count) / 8 * (end / 1_s) + 1;
  return {static_cast<std::int64_t>(std::min(bytes, static_cast<double>(limits::message_size.count)))};
}

Imported import_htsim(const ImportRequest& request) {
  const HtsimFiles files = read_files(request);
  const HtsimOptions& options = files.options;
  HtsimFabric fabric = fabric_of(files, request);
  const std::int64_t planes = options.is_uec() ? options["planes"].integer(1, "planes", 1, 8) : 1;
  const std::optional<Time> end = end_of_run(files);
  const auto endless = end ? std::optional(endless_size(*end, planes * fabric.tiers[0].speed)) : std::nullopt;
  HtsimMatrix matrix =
      files.matrix ? read_htsim_matrix(*files.matrix, start_unit(options), endless, fabric) : HtsimMatrix{};

  Imported imported{.findings = differences(files, fabric, matrix)};
  std::string& text = imported.scenario;
  if (options.has("seed") || options.is_uec())
    text += fmt::format("seed = {}\n", options["seed"].integer(1, "seed", 0, INT64_MAX));
  if (end) text += fmt::format("stop = \"{}\"\n", to_text(*end));
  if (matrix.has_triggers) text += "control_delay = \"1ns\"  # htsim's triggers take no time; 1us runs faster\n";
  if (files.matrix) add_flow_table(imported, request, std::move(matrix.flow_table));
  text += options.is_uec() ? uec_settings_text(options, fabric) : settings_text(options, fabric);
  text += htsim_topology_text(fabric, planes);
  std::vector<std::string> names;
  for (const std::string& path : request.paths) names.push_back(file_name(path));
  add_import_heading(imported, fmt::format("Imported from htsim's {}.", join(names, ", ")));
  return imported;
}

}  // namespace

Importer htsim_importer() {
  return {"htsim", "a .topo file, a .cm file and, optionally, a text file with the command line", import_htsim};
}

}  // namespace nodrop
