// Counters as JSON. Each vendor nests ports and queues in its own way, so the keys are looked for at any depth.
#include <algorithm>

#include "core/json.hpp"
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

struct JsonKey {
  const char* dialect;
  Column column;
  const char* beside = nullptr;  // a key that its table must have, where others use the same word
};

constexpr auto json_keys = std::to_array<JsonKey>({
    {"eos", {"inOctets", bytes_received}},
    {"eos", {"outOctets", bytes_sent}},
    {"eos", {"inUcastPkts", frames_received}},
    {"eos", {"outUcastPkts", frames_sent}},
    {"eos", {"inDiscards", ingress_drops}},
    {"eos", {"outDiscards", egress_drops}},
    {"eos", {"fcsErrors", crc_errors}},
    {"eos", {"rxPause", link_pauses_received}},
    {"eos", {"txPause", link_pauses_sent}},
    {"eos", {"linkStatusChanges", flaps, 0.5}},
    {"eos", {"lineProtocolStatus", is_down}},
    {"eos", {"bandwidth", speed, 1e-6}, "lineProtocolStatus"},
    {"eos", {"rxFrames", pauses_received}},
    {"eos", {"txFrames", pauses_sent}},
    {"eos", {"correctedCodewords", fec_corrected}},
    {"eos", {"uncorrectedCodewords", fec_uncorrected}},

    {"nxos", {"eth_inbytes", bytes_received}},
    {"nxos", {"eth_outbytes", bytes_sent}},
    {"nxos", {"eth_inpkts", frames_received}},
    {"nxos", {"eth_outpkts", frames_sent}},
    {"nxos", {"eth_crc", crc_errors}},
    {"nxos", {"eth_indiscard", ingress_drops}},
    {"nxos", {"eth_outdiscard", egress_drops}},
    {"nxos", {"eth_bw", speed, 1e-3}},
    {"nxos", {"state", is_down}, "eth_bw"},
    {"nxos", {"rx-stats", pauses_received}},
    {"nxos", {"tx-stats", pauses_sent}},

    {"nvue", {"in-bytes", bytes_received}},
    {"nvue", {"out-bytes", bytes_sent}},
    {"nvue", {"in-pkts", frames_received}},
    {"nvue", {"out-pkts", frames_sent}},
    {"nvue", {"in-errors", input_errors}},
    {"nvue", {"in-drops", ingress_drops}},
    {"nvue", {"out-drops", egress_drops}},
    {"nvue", {"carrier-transitions", flaps, 0.5}, "in-bytes"},
    {"nvue", {"speed", speed}, "stats"},

    {"sonic", {"STATE", is_down}},
    {"sonic", {"RX_OK", frames_received}},
    {"sonic", {"TX_OK", frames_sent}},
    {"sonic", {"RX_ERR", input_errors}},
    {"sonic", {"RX_DRP", ingress_drops}},
    {"sonic", {"TX_DRP", egress_drops}},
    {"sonic", {"FEC_CORR", fec_corrected}},
    {"sonic", {"FEC_UNCORR", fec_uncorrected}},
    {"sonic", {"totalpacket", frames_sent}},
    {"sonic", {"totalbytes", bytes_sent}},
    {"sonic", {"droppacket", egress_drops}},
    {"sonic", {"wreddroppacket", wred_drops}},
    {"sonic", {"ecnmarkedpacket", marked}},

    {"junos", {"oper-status", is_down}, "snmp-index"},
    {"junos", {"speed", speed}, "snmp-index"},
    {"junos", {"input-bytes", bytes_received}},
    {"junos", {"output-bytes", bytes_sent}},
    {"junos", {"input-drops", ingress_drops}},
    {"junos", {"input-resource-errors", ingress_drops}},
    {"junos", {"output-drops", egress_drops}},
    {"junos", {"carrier-transitions", flaps, 0.5}, "output-drops"},
    {"junos", {"input-crc-errors", crc_errors}},
    {"junos", {"fec_ccw_count", fec_corrected}},
    {"junos", {"fec_nccw_count", fec_uncorrected}},
    {"junos", {"input-mac-pause-frames", link_pauses_received}},
    {"junos", {"output-mac-pause-frames", link_pauses_sent}},
    {"junos", {"input-mac-pfc-frames", pauses_received}},
    {"junos", {"output-mac-pfc-frames", pauses_sent}},
    {"junos", {"queue-counters-trans-packets", frames_sent}},
    {"junos", {"queue-counters-total-drop-packets", egress_drops}},
});
// EOS has these words also for its control plane's policers and its watchdog.
constexpr auto eos_queue_columns = std::to_array<Column>(
    {{"enqueuedPackets", frames_sent}, {"enqueuedBytes", bytes_sent}, {"droppedPackets", egress_drops}});
constexpr Column eos_queue_marks{"ECN marks", marked};

const JsonKey* find_json_key(std::string_view name, const Value& table) {
  static const auto by_name = [] {
    std::unordered_multimap<std::string_view, const JsonKey*> keys;
    for (const JsonKey& key : json_keys) keys.emplace(key.column.name, &key);
    return keys;
  }();
  for (auto [at, end] = by_name.equal_range(name); at != end; ++at) {
    if (at->second->beside == nullptr || !table[at->second->beside].is_null()) return at->second;
  }
  return nullptr;
}

// Junos wraps each as [{"data": ...}], and EOS some as {"value": ...}.
const Value& unwrapped(const Value& value) {
  if (value.is_list() && value.items().size() == 1) return value.items()[0]["data"];
  return value.is_table() ? value["value"] : value;
}

class JsonWalk {
 public:
  explicit JsonWalk(Sheet& sheet) : sheet_(sheet), first_line_(sheet.number) {}

  void walk(const Value& value, std::string_view port, int priority, std::string_view parent) {
    for (const Value& item : value.items()) walk(item, port, priority, parent);
    if (!value.is_table()) return;
    if (value["ifname"].is_string()) return read_rdma_device(value);
    for (const char* key : {"interface", "if_name_str", "name"}) {
      const Value& name = unwrapped(value[key]);
      if (name.is_string() && (port.empty() || is_front_port(name.string()))) port = name.string();
    }
    for (const char* key : {"queue-number", "mac-pfc-dot1p", "eq-qosgrp"}) {
      if (value[key].is_null()) continue;
      const std::optional<int> own = priority_after("", trim(unwrapped(value[key]).text()));
      if (!own) return;  // a queue of control traffic
      priority = *own;
    }
    if (const Value& kind = value["eq-stat-type"]; kind.is_string()) {
      const Column* column = find_qos_group_column(kind.string() + ' ' + value["eq-stat-units"].text());
      return put(port, "nxos", column, priority, value["eq-uc-stat-value"]);
    }
    for (const auto& [key, member] : value.members()) {
      const JsonKey* known = find_json_key(key, value);
      if (const Value& figure = unwrapped(member); known != nullptr && !figure.is_null()) {
        put(port, known->dialect, &known->column, priority, figure);
      } else if (const std::optional<int> queue = priority_after("", key); queue && parent == "queueCounters") {
        put(port, "eos", &eos_queue_marks, *queue, member);
      } else if (member.is_table() || member.is_list()) {
        descend(key, member, port, priority);
      } else if (priority != whole_port) {
        put(port, "eos", find_column(eos_queue_columns, key), priority, member);
      }
    }
  }

 private:
  void put(std::string_view port, const char* dialect, const Column* column, int priority, const Value& figure) {
    if (column == nullptr || port.empty() || figure.is_null()) return;
    sheet_.number = first_line_ + figure.place.line - 1;
    sheet_.set_switch_port(port, dialect);
    sheet_.put(*column, priority, figure.text());
  }

  void descend(const std::string& key, const Value& member, std::string_view port, int priority) {
    if (configs::is_one_of(key, {"mcastQueues", "ingressVoqCounters", "logical-interface", "memberInterfaces",
                                 "ingress-queue-counters", "transceiver"}))
      return;
    for (const std::string_view prefix : {"UC", "TC", "ALL", "MC", "VOQ"}) {
      if (!key.starts_with(prefix)) continue;
      const std::optional<int> queue = priority_after(prefix, key);
      if (queue && prefix != "MC" && prefix != "VOQ") walk(member, port, *queue, key);
      return;
    }
    walk(member, port.empty() && is_front_port(key) ? key : port, priority, key);
  }

  // `rdma -j statistic` and `rdma -j link`.
  void read_rdma_device(const Value& device) {
    const std::string name = device["ifname"].string() + (device["port"].is_null() ? "" : '/' + device["port"].text());
    sheet_.set_device("");
    sheet_.set_nic(name);
    if (device["netdev"].is_string()) sheet_.join_nics(name, device["netdev"].string());
    for (const auto& [key, member] : device.members()) {
      sheet_.number = first_line_ + member.place.line - 1;
      put_nic_counter(sheet_, key, member.text());
    }
  }

  Sheet& sheet_;
  int first_line_;
};

}  // namespace

void read_json_counters(Sheet& sheet, std::string_view text) {
  try {
    const Value document = parse_json(text, "");
    if (document["PORT"].is_table() || document["DEVICE_METADATA"].is_table()) {
      sheet.snapshot().has_configuration = true;
      return sheet.note_understood();
    }
    const bool is_nvue_port = sheet.command_port.starts_with("swp");  // which only the command names
    JsonWalk(sheet).walk(document, is_nvue_port ? std::string_view(sheet.command_port) : "", whole_port, "");
  } catch (const InputError& error) {
    sheet.number += error.diagnostics().front().place.line - 1;
    sheet.note_unread("not valid JSON, or cut short", "capture it again");
  }
}

}  // namespace nodrop::counters
