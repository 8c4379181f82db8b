#include "formats/config/nic_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/profile.hpp"
#include "formats/config/dialect.hpp"
#include "formats/config/names.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop::configs {
namespace {

std::vector<int> numbers_in(std::string_view text) {
  std::vector<int> numbers;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_digit(text[i])) continue;
    if (i == 0 || !is_digit(text[i - 1])) numbers.push_back(0);
    numbers.back() = std::min(numbers.back() * 10 + text[i] - '0', 1'000'000);
  }
  return numbers;
}

class NicReader {
 public:
  explicit NicReader(const Capture& capture) : capture_(capture) {}

  Value read() {
    for (const CapturedLine& line : capture_.lines) {
      line_ = line.number;
      read_line(line.text, numbers_in(line.text));
    }
    if (!lossless_)
      throw InputError({capture_.file, line_}, "this NIC output ends before its PFC settings",
                       "capture all of it again");
    Value keys = Value::table();
    keys.set_path("pfc.priorities", encode(*lossless_).value);
    if (trusts_pcp_) keys.set("vlan", true);
    IntegerMap sent;
    for (const auto& [dscp, priority] : priority_of_) {
      if (class_of(usual_dscp(priority)) != priority || named_by_app_) sent.try_emplace(priority, dscp);
    }
    if (tos_) sent[class_of(*tos_ / 4)] = *tos_ / 4;
    if (cnp_dscp_) {
      keys.set("cnp_priority", class_of(*cnp_dscp_));
      sent[class_of(*cnp_dscp_)] = *cnp_dscp_;
    }
    std::erase_if(sent, [](const auto& entry) { return entry.second == usual_dscp(entry.first); });
    if (!sent.empty()) keys.set("dscp", encode(sent).value);
    if (!strict_.empty() || !weights_.empty()) keys.set_path("scheduler.strict", encode(strict_).value);
    if (!weights_.empty()) keys.set_path("scheduler.weights", encode(weights_).value);
    return keys;
  }

 private:
  int class_of(int dscp) const { return priority_of_.contains(dscp) ? priority_of_.at(dscp) : dscp / 8; }

  int below(int limit, int number) const {
    if (number < limit) return number;
    throw InputError({capture_.file, line_}, fmt::format("{} is not a number from 0 to {}", number, limit - 1));
  }

  void read_line(std::string_view text, const std::vector<int>& numbers) {
    if (text.starts_with("Priority trust state")) trusts_pcp_ = contains(text, "pcp");
    if (text.starts_with("PFC enabled:")) {
      lossless_.emplace();
      for (const int priority : numbers) lossless_->add(below(priority_count, priority));
    }
    if (numbers.empty()) return;
    if (text.starts_with("prio:")) {
      for (std::size_t i = 1; i < numbers.size(); ++i)
        priority_of_[below(64, numbers[i])] = below(priority_count, numbers[0]);
    } else if (text.starts_with("enabled") || text.starts_with("prio-pfc")) {
      if (numbers.size() != priority_count) throw InputError({capture_.file, line_}, "expected eight priorities");
      lossless_.emplace();
      for (int p = 0; p < priority_count; ++p) {
        if (text.starts_with('e') ? numbers[p] != 0 : contains(text, fmt::format("{}:on", p))) lossless_->add(p);
      }
    } else if (text.starts_with("tc:")) {
      class_is_strict_ = contains(text, "tsa: strict");
      class_weight_ = contains(text, "tsa: ets") && contains(text, "bw:") ? below(101, numbers.back()) : 0;
    } else if (text.starts_with("priority:")) {
      if (class_is_strict_) strict_.add(below(priority_count, numbers[0]));
      if (class_weight_ > 0) weights_[below(priority_count, numbers[0])] = class_weight_;
    } else if (text.starts_with("Priority:")) {
      app_priority_ = below(priority_count, numbers[0]);
    } else if (text.starts_with("DSCP:")) {
      priority_of_[below(64, numbers[0])] = app_priority_;
      named_by_app_ = true;
    } else if (contains(text, "cnp_dscp")) {
      cnp_dscp_ = below(64, numbers.back());
    } else if (contains(text, "cma_roce_tos") || contains(text, "tclass=")) {
      tos_ = below(256, numbers.back());
    }
  }

  const Capture& capture_;
  int line_ = 0;
  std::optional<PrioritySet> lossless_;
  PrioritySet strict_;
  IntegerMap priority_of_, weights_;
  std::optional<int> tos_, cnp_dscp_;
  bool trusts_pcp_ = false, class_is_strict_ = false, named_by_app_ = false;
  int class_weight_ = 0, app_priority_ = 0;
};

std::string nic_commands(const NicSettings& nic, const PortProfile& port) {
  std::vector<int> enabled;
  std::string states, maps;
  for (int p = 0; p < priority_count; ++p) {
    enabled.push_back(port.lossless.has(p) ? 1 : 0);
    states += fmt::format(" {}:{}", p, port.lossless.has(p) ? "on" : "off");
    if (nic.dscp_of(p) / 8 != p) maps += fmt::format("  mlnx_qos -i \"$2\" --dscp2prio set,{},{}\n", nic.dscp_of(p), p);
  }
  const int roce = port.lossless.has(3) || port.lossless.empty() ? 3 : __builtin_ctz(port.lossless.bits);
  return fmt::format(
      "  mlnx_qos -i \"$2\" --trust {} --pfc {}\n{}  # Without mlnx_qos: dcb pfc set dev \"$2\" prio-pfc{}\n"
      "  cma_roce_tos -d \"$3\" -t {}\n  echo {} > \"/sys/class/net/$2/ecn/roce_np/cnp_dscp\"\n",
      nic.vlan ? "pcp" : "dscp", number_list(enabled, ","), maps, states, 4 * nic.dscp_of(roce) + 2,
      nic.dscp_of(nic.cnp_priority));
}

}  // namespace

std::optional<Value> read_nic_output(const Capture& capture) {
  const auto has = [&](const char* start) { return capture.has_line(start); };
  if (std::ranges::none_of(std::array{"PFC configuration:", "Priority trust state", "prio-pfc ", "IEEE 8021QAZ"}, has))
    return std::nullopt;
  return NicReader(capture).read();
}

std::string nic_script(const Fabric& fabric) {
  std::map<std::string, std::vector<std::string>> hosts_by_commands;
  for (HostId host = 0; host < fabric.host_count; ++host) {
    if (fabric.nodes[host].port_count == 0) continue;
    hosts_by_commands[nic_commands(fabric.nic(host), fabric.profile(fabric.nodes[host].first_port))].push_back(
        '\'' + clean_name(fabric.nodes[host].name) + '\'');
  }
  std::string out = fmt::format(
      "#!/bin/sh\n{}, not tried on hardware. Congestion control is left as it is.\n"
      "# Usage: nics.sh HOST INTERFACE RDMA_DEVICE\nset -eu\ncase \"$1\" in\n",
      nic_script_title);
  for (const auto& [commands, hosts] : hosts_by_commands) {
    out += fmt::format("{})\n{}  ;;\n", hosts_by_commands.size() == 1 ? "*" : join(hosts, "|"), commands);
  }
  return out + "esac\n";
}

bool is_nic_script(const Capture& capture) { return capture.has_line(nic_script_title); }

}  // namespace nodrop::configs
