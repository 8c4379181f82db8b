// What Cumulus Linux shows of the port that a command names.
#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

// "Counter  Receive  Transmit".
class DirectionTable final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    if (!sheet.starts({"Counter", "Receive", "Transmit"})) return false;
    sheet.set_switch_port(sheet.command_port, "nvue");
    return true;
  }

  void go_on(Sheet& sheet) override {
    static constexpr auto received = std::to_array<Column>({{"Total Octets", bytes_received},
                                                            {"Total Packets", frames_received},
                                                            {"Buffer Drops", ingress_drops},
                                                            {"FCS Errors", crc_errors}});
    static constexpr auto sent = std::to_array<Column>({{"Total Octets", bytes_sent},
                                                        {"Total Packets", frames_sent},
                                                        {"Queue Drops", egress_drops},
                                                        {"ECN Marked Packets", marked},
                                                        {"ecn-marked-packets", marked}});
    if (sheet.words.size() < 3) return;
    const std::string_view name = trim({sheet.line.begin(), sheet.words.end()[-2].begin()});
    if (const Column* column = find_column(received, name)) sheet.put(*column, whole_port, sheet.words.end()[-2]);
    if (const Column* column = find_column(sent, name)) sheet.put(*column, whole_port, sheet.words.back());
  }
};

// A name and a value on each line, some under a heading: `qos roce counters` and `link phy-detail`.
class NvueTree final : public Format {
 public:
  void start_command() override { heading_.clear(); }

  bool takes(Sheet& sheet) override {
    constexpr int roce = 3;  // the class that `nv set qos roce` gives it
    struct Leaf {
      std::string_view heading;
      Column column;
      int priority;
    };
    static constexpr auto leaves = std::to_array<Leaf>({
        {"rx-pfc-stats", {"pause-packets", pauses_received}, roce},
        {"tx-pfc-stats", {"pause-packets", pauses_sent}, roce},
        {"rx-roce-stats", {"roce-packets", frames_received}, roce},
        {"tx-roce-stats", {"roce-packets", frames_sent}, roce},
        {"rx-roce-stats", {"no-buffer-discard", ingress_drops}, roce},
        {"tx-roce-stats", {"unicast-no-buffer-discard", egress_drops}, roce},
        {"tx-ecn-stats", {"ecn-marked-packets", marked}, whole_port},
        {"", {"effective-errors", fec_uncorrected}, whole_port},
        {"", {"carrier-transitions", flaps, 0.5}, whole_port},
    });
    if (!sheet.command_port.starts_with("swp")) return false;
    if (sheet.words.size() == 1) heading_ = sheet.line;
    for (const Leaf& leaf : leaves) {
      if (sheet.words.size() < 2 || sheet.words[0] != leaf.column.name ||
          (!leaf.heading.empty() && leaf.heading != heading_))
        continue;
      sheet.set_switch_port(sheet.command_port, "nvue");
      sheet.put(leaf.column, leaf.priority, sheet.words[1]);
      return true;
    }
    return false;
  }

 private:
  std::string heading_;
};

// `ethtool -S` on the switch.
class PortStatistics final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    static constexpr auto columns = std::to_array<Column>({{"HwIfInOctets", bytes_received},
                                                           {"HwIfOutOctets", bytes_sent},
                                                           {"HwIfInUcastPkts", frames_received},
                                                           {"HwIfOutUcastPkts", frames_sent},
                                                           {"HwIfInBufferDrops", ingress_drops},
                                                           {"HwIfOutQDrops", egress_drops},
                                                           {"HwIfInErrors", input_errors},
                                                           {"HwIfInPausePkt", link_pauses_received},
                                                           {"HwIfOutPausePkt", link_pauses_sent}});
    if (sheet.words.size() != 2 || !sheet.line.starts_with("HwIf") || !is_front_port(sheet.command_port)) return false;
    const std::string_view name = split(sheet.words[0], ':').front(), stem = name.substr(0, name.rfind("Pkt"));
    sheet.set_switch_port(sheet.command_port, "nvue");
    if (const Column* column = find_column(columns, name)) sheet.put(*column, whole_port, sheet.words[1]);
    if (const std::optional<int> priority = priority_after("HwIfInPfc", stem))
      sheet.put({"HwIfInPfc#Pkt", pauses_received}, *priority, sheet.words[1]);
    if (const std::optional<int> priority = priority_after("HwIfOutPfc", stem))
      sheet.put({"HwIfOutPfc#Pkt", pauses_sent}, *priority, sheet.words[1]);
    return true;
  }
};

}  // namespace

void add_nvue_formats(Formats& formats) {
  formats.push_back(std::make_unique<DirectionTable>());
  formats.push_back(std::make_unique<NvueTree>());
  formats.push_back(std::make_unique<PortStatistics>());
}

}  // namespace nodrop::counters
