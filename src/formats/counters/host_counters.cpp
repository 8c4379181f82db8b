// A server's counters: ethtool, /sys/class/infiniband, `rdma`, and node_exporter's page. The names are those of the
// Linux drivers mlx5 and bnxt_en.
#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

constexpr auto nic_columns = std::to_array<Column>({
    {"tx_prio#_bytes", bytes_sent},
    {"rx_prio#_bytes", bytes_received},
    {"tx_prio#_packets", frames_sent},
    {"rx_prio#_packets", frames_received},
    {"tx_prio#_pause", pauses_sent},
    {"rx_prio#_pause", pauses_received},
    {"tx_prio#_pause_duration", time_pausing},
    {"rx_prio#_pause_duration", time_paused},
    {"rx_prio#_discards", ingress_drops},
    {"rx_prio#_buf_discard", ingress_drops},
    {"rx_discards_phy", ingress_drops},
    {"tx_bytes_phy", bytes_sent},
    {"rx_bytes_phy", bytes_received},
    {"tx_packets_phy", frames_sent},
    {"rx_packets_phy", frames_received},
    {"tx_global_pause", link_pauses_sent},
    {"rx_global_pause", link_pauses_received},
    {"tx_global_pause_duration", time_pausing},
    {"rx_global_pause_duration", time_paused},
    {"rx_crc_errors_phy", crc_errors},
    {"rx_symbol_err_phy", input_errors},
    {"rx_corrected_bits_phy", fec_corrected},
    {"link_down_events_phy", flaps},
    {"tx_pause_storm_warning_events", storm_events},
    {"tx_pause_storm_error_events", storm_events},
    {"tx_vport_rdma_unicast_bytes", rdma_bytes_sent},
    {"rx_vport_rdma_unicast_bytes", rdma_bytes_received},

    {"tx_bytes_pri#", bytes_sent},
    {"rx_bytes_pri#", bytes_received},
    {"tx_pfc_ena_frames_pri#", pauses_sent},
    {"rx_pfc_ena_frames_pri#", pauses_received},
    {"pfc_pri#_tx_duration_us", time_pausing},
    {"pfc_pri#_rx_duration_us", time_paused},
    {"tx_total_frames", frames_sent},
    {"rx_total_frames", frames_received},
    {"rx_fcs_err_frames", crc_errors},
    {"rx_fec_corrected_blocks", fec_corrected},
    {"rx_fec_uncorrectable_blocks", fec_uncorrected},
    {"link_down_events", flaps},

    {"port_xmit_data", rdma_bytes_sent, 4},
    {"port_rcv_data", rdma_bytes_received, 4},
    {"np_ecn_marked_roce_packets", marks_received},
    {"np_cnp_sent", cnps_sent},
    {"rp_cnp_handled", cnps_handled},
    {"rp_cnp_ignored", cnps_ignored},
    {"local_ack_timeout_err", timeouts},
    {"out_of_sequence", out_of_sequence},
    {"packet_seq_err", sequence_errors},

    {"node_infiniband_port_data_transmitted_bytes_total", rdma_bytes_sent},
    {"node_infiniband_port_data_received_bytes_total", rdma_bytes_received},
    {"node_infiniband_np_ecn_marked_roce_packets_received_total", marks_received},
    {"node_infiniband_np_cnp_packets_sent_total", cnps_sent},
    {"node_infiniband_rp_cnp_packets_handled_total", cnps_handled},
    {"node_infiniband_rp_cnp_ignored_packets_received_total", cnps_ignored},
    {"node_infiniband_local_ack_timeout_errors_total", timeouts},
    {"node_infiniband_out_of_sequence_packets_received_total", out_of_sequence},
    {"node_infiniband_packet_sequence_errors_total", sequence_errors},
    {"node_infiniband_rate_bytes_per_second", speed, 8e-6},
    {"node_network_speed_bytes", speed, 8e-6},
    {"node_network_carrier_down_changes_total", flaps},
});

struct NicColumn {
  const Column* column = nullptr;
  int priority = whole_port;
};

// With each priority spelt out, and also as node_exporter spells ethtool's names.
NicColumn find_nic_column(std::string_view name) {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  static const auto by_name = [] {
    std::unordered_map<std::string, NicColumn, Hash, std::equal_to<>> names;
    for (const Column& column : nic_columns) {
      const bool has_priority = configs::contains(column.name, "#");
      for (int priority = has_priority ? 0 : whole_port; priority <= whole_port - (has_priority ? 1 : 0); ++priority) {
        const std::string own = Reading{.priority = static_cast<std::uint8_t>(priority), .label = column.name}.name();
        names[own] = {&column, priority};
        std::string exported = "node_ethtool";
        for (const std::string_view part : split(own, '_'))
          exported.append("_").append(part == "rx" ? "received" : part == "tx" ? "transmitted" : part);
        names[exported] = {&column, priority};
      }
    }
    return names;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? NicColumn{} : found->second;
}

// "NAME: VALUE" as ethtool and `grep . *` print it, also after a path; and the files of hw_counters as `cat`, `tail`
// or a loop prints them. One command may print the lists of several NICs.
class NamedValues final : public Format {
 public:
  void start_command() override { *this = {}; }

  bool takes(Sheet& sheet) override {
    const auto& words = sheet.words;
    if (has_title_ && sheet.is_named_count() && !sheet.line.starts_with("HwIf")) {
      put(sheet, words[0].substr(0, words[0].size() - 1), words[1]);
      return true;  // so that the other formats are spared ethtool's many unknown counters
    }
    if (words.size() > 3) return false;
    const bool is_numbered = words[0].ends_with(':') && parse_count(words[0].substr(0, words[0].size() - 1));
    const std::string_view line = is_numbered ? trim(sheet.line.substr(words[0].size())) : sheet.line;  // `grep -n`
    if (line == "NIC statistics:") {
      has_title_ = true;
      first_name_.clear();
      return true;
    }
    if (words.size() == 3 && words[0] == "==>") next_file_ = words[1];
    if (words.size() == 1 && parse_count(line)) {
      const std::string_view last_typed = std::string_view(sheet.command).substr(sheet.command.rfind(' ') + 1);
      return put(sheet, next_file_.empty() ? last_typed.substr(0, last_typed.find_first_of("'\"")) : next_file_, line);
    }
    if (const std::size_t colon = line.rfind(':'); colon != std::string_view::npos)
      return put(sheet, trim(line.substr(0, colon)), trim(line.substr(colon + 1)));
    return (words.size() == 2 || (words.size() == 3 && words[1] == "=")) &&
           configs::contains(sheet.command, "counters") && put(sheet, words[0], words.back());
  }

 private:
  bool put(Sheet& sheet, std::string_view path, std::string_view value) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const NicColumn known = find_nic_column(name);
    if (known.column == nullptr) return false;
    sheet.set_device("");
    if (const std::string own = name.size() < path.size() ? nic_in_path(sheet, path) : ""; !own.empty()) {
      sheet.set_nic(own);
    } else {
      if (first_name_.empty() || first_name_ == name || !sheet.heading.empty()) start_list(sheet, name);
      sheet.set_nic(nic_);
    }
    sheet.put(*known.column, known.priority, value);
    return true;
  }

  // A command that names one NIC of one server can only have been repeated, as by `watch`.
  void start_list(Sheet& sheet, std::string_view first_name) {
    first_name_ = first_name;
    const std::vector<std::string>& named = sheet.command_ports;
    const std::string heading = std::exchange(sheet.heading, "");
    const std::size_t index = lists_++;
    if (named.size() == 1 && (index == 0 || !sheet.is_remote)) {
      nic_ = named[0];
    } else if (!heading.empty()) {
      nic_ = heading;
    } else if (index < named.size()) {
      nic_ = named[index];
    } else {
      nic_ = index == 0 ? "" : "nic" + std::to_string(index + 1);
      if (index == 1)
        sheet.note_unread("nothing says whose these counters are", "let the loop print each server's and NIC's name");
    }
  }

  // .../mlx5_0/ports/1/hw_counters/NAME
  static std::string nic_in_path(Sheet& sheet, std::string_view path) {
    const std::vector<std::string_view> parts = split(path, '/');
    const auto ports = std::ranges::find(parts, "ports");
    if (ports == parts.begin() || parts.end() - ports < 2) return "";
    const auto net = std::ranges::find(parts, "net");
    std::string name = std::string(ports[-1]).append("/").append(ports[1]);
    if (net < ports) sheet.join_nics(name, net[1]);
    return name;
  }

  std::string nic_, next_file_;
  std::string first_name_;  // of the list: it comes again only in the next
  std::size_t lists_ = 0;
  bool has_title_ = false;
};

// `ethtool NIC`
class LinkSettings final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    if (sheet.words.size() != 3 || !sheet.starts({"Settings", "for"})) return false;
    sheet.set_device("");
    sheet.set_nic(sheet.words[2].substr(0, sheet.words[2].size() - 1));
    return true;
  }

  void go_on(Sheet& sheet) override {
    if (sheet.starts({"Speed:"})) sheet.put({"Speed", speed}, whole_port, sheet.words.back());
    if (sheet.starts({"Link", "detected:"}) && sheet.words.size() > 2)
      sheet.put({"Link detected", is_down}, whole_port, sheet.words[2]);
  }
};

// `rdma statistic`, whose pairs may run over several lines; `rdma link`; and ibdev2netdev.
class RdmaTool final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    const auto& words = sheet.words;
    if (words.size() >= 5 && words[1] == "port" && words[3] == "==>") {
      sheet.set_device("");
      sheet.join_nics(std::string(words[0]).append("/").append(words[2]), words[4]);
      return true;
    }
    if (words.size() < 2 || words[0] != "link" || !configs::contains(words[1], "/")) return false;
    sheet.set_device("");
    sheet.set_nic(words[1]);
    previous_.clear();
    const auto netdev = std::ranges::find(words, "netdev");
    if (words.end() - netdev > 1) sheet.join_nics(words[1], netdev[1]);
    is_one_pair_ = std::ranges::count(words, "cntn") > 0;  // `rdma statistic qp`
    go_on(sheet);
    return true;
  }

  void go_on(Sheet& sheet) override {
    for (const std::string_view word : sheet.words) {
      if (!is_one_pair_ && configs::is_digit(word[0])) put_nic_counter(sheet, previous_, word);
      previous_ = word;
    }
  }

 private:
  std::string previous_;
  bool is_one_pair_ = false;
};

// NAME{LABELS} VALUE [TIME]. A server that has gathered the pages adds `instance`.
class Prometheus final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    if (!sheet.line.starts_with("node_")) return false;
    const std::size_t open = sheet.line.find('{'), close = sheet.line.rfind('}');
    if (open == std::string_view::npos || close == std::string_view::npos || close < open) return false;
    const NicColumn known = find_nic_column(sheet.line.substr(0, open));
    if (known.column == nullptr) return true;
    const std::string_view labels = sheet.line.substr(open, close - open), rest = trim(sheet.line.substr(close + 1));
    std::string_view server = label(labels, "instance");
    server = server.substr(0, server.rfind(':'));
    for (const std::string_view key : {"node", "host", "hostname", "nodename"}) {
      if (const std::string_view name = label(labels, key); !name.empty()) server = name;
    }
    const std::string_view port = label(labels, "port");
    sheet.set_device(server);
    sheet.set_nic(std::string(label(labels, "device")).append(port.empty() ? "" : "/").append(port));
    const std::string_view text = rest.substr(0, rest.find(' '));
    const std::optional<double> value = parse_number(text);
    if (!value && text != "NaN") sheet.put(*known.column, known.priority, text);
    if (value >= 0 && value < 1.8e19) sheet.put(*known.column, known.priority, static_cast<std::uint64_t>(*value));
    return true;
  }

 private:
  static std::string_view label(std::string_view labels, std::string_view key) {
    for (std::size_t at = labels.find(key); at != std::string_view::npos; at = labels.find(key, at + 1)) {
      const std::string_view rest = labels.substr(at + key.size());
      if (rest.starts_with("=\"") && (labels[at - 1] == '{' || labels[at - 1] == ',' || labels[at - 1] == ' '))
        return rest.substr(2, rest.find('"', 2) - 2);
    }
    return {};
  }
};

}  // namespace

bool put_nic_counter(Sheet& sheet, std::string_view name, std::string_view value) {
  const NicColumn known = find_nic_column(name);
  if (known.column != nullptr) sheet.put(*known.column, known.priority, value);
  return known.column != nullptr;
}

void add_host_formats(Formats& formats) {
  formats.push_back(std::make_unique<Prometheus>());
  formats.push_back(std::make_unique<NamedValues>());
  formats.push_back(std::make_unique<LinkSettings>());
  formats.push_back(std::make_unique<RdmaTool>());
}

}  // namespace nodrop::counters
