// Switches' counters in paragraphs: a line that names a port, and then its figures in words.
#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

std::string_view without_comma(std::string_view word) {
  return word.substr(0, word.size() - (word.ends_with(',') ? 1 : 0));
}

bool starts_with_digit(std::string_view word) { return configs::is_digit(word[0]); }

// Calls visit(number, the words after it) for each figure in "0 runts, 0 giants" or "0 runts  0 giants".
template <class Visit>
void each_figure(const Sheet& sheet, const Visit& visit) {
  const auto end = sheet.words.end();
  for (auto number = std::find_if(sheet.words.begin(), end, starts_with_digit); number != end;) {
    const auto next = std::find_if(number + 1, end, starts_with_digit);
    if (next > number + 1) visit(*number, split(std::string_view(number[1].begin(), next[-1].end()), ',').front());
    number = next;
  }
}

// Reads the known ones of "CRC: 0, Giants: 0".
void put_labelled(Sheet& sheet, std::span<const Column> columns) {
  for (const std::string_view part : split(sheet.line, ',')) {
    const std::size_t colon = part.find(':');
    const Column* column =
        colon == std::string_view::npos ? nullptr : find_column(columns, trim(part.substr(0, colon)));
    if (column != nullptr) sheet.put(*column, whole_port, split(trim(part.substr(colon + 1)), ' ').front());
  }
}

// `show interfaces` of EOS and NX-OS.
class InterfaceParagraph final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    const auto& words = sheet.words;
    if (words.size() < 3 || words[1] != "is" || !configs::is_digit(words[0].back()) ||
        !configs::starts_with_any(words[2], {"up", "down", "admin"}))
      return false;
    sheet.set_switch_port(words[0], configs::contains(sheet.line, "line protocol") ? "eos" : "nxos");
    sheet.put({"link is down", is_down}, whole_port, std::uint64_t{!words[2].starts_with("up")});
    return true;
  }

  void go_on(Sheet& sheet) override {
    static constexpr auto columns = std::to_array<Column>({
        {"packets input", frames_received},
        {"input packets", frames_received},
        {"packets output", frames_sent},
        {"output packets", frames_sent},
        {"CRC", crc_errors},
        {"CRC/FCS", crc_errors},
        {"input discards", ingress_drops},
        {"input discard", ingress_drops},
        {"output discards", egress_drops},
        {"output discard", egress_drops},
        {"PAUSE input", link_pauses_received},
        {"Rx pause", link_pauses_received},
        {"PAUSE output", link_pauses_sent},
        {"Tx pause", link_pauses_sent},
        {"link status changes since last clear", flaps, 0.5},
        {"interface resets", flaps},
    });
    if (sheet.starts({"Description:"})) return;
    const Column* last = nullptr;
    each_figure(sheet, [&](std::string_view number, std::string_view label) {
      if (label == "bytes" && last != nullptr) {
        const bool sent = last->counter == frames_sent;
        sheet.put({sent ? "bytes output" : "bytes input", sent ? bytes_sent : bytes_received}, whole_port, number);
      } else if (is_word(trim(label), "kbit")) {
        sheet.put({"BW", speed, 1e-3}, whole_port, number);
      } else if ((last = find_column(columns, label)) != nullptr) {
        sheet.put(*last, whole_port, number);
      }
    });
  }
};

// NX-OS's `show queuing`, and its watchdog in `show queuing pfc-queue detail`.
class QueuingParagraph final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    const bool is_watchdog = sheet.words.size() > 3 && sheet.words[2] == "PFC" && sheet.words[3] == "watchdog:";
    if (is_watchdog || sheet.starts({"Egress", "Queuing", "for"}) || sheet.starts({"Ingress", "Queuing", "for"})) {
      sheet.set_switch_port(sheet.words[is_watchdog ? 0 : std::min<std::size_t>(3, sheet.words.size() - 1)], "nxos");
      has_port_ = true;
      is_of_slice_ = false;
      group_.reset();
      return true;
    }
    if (sheet.line[0] != '|' || !configs::contains(sheet.line, "QOS GROUP")) return false;
    if (!has_port_) sheet.set_switch_port(sheet.command_port, "nxos");  // the output was filtered
    group_ = sheet.starts({"|", "QOS", "GROUP"}) && sheet.words.size() > 3 ? priority_after("", sheet.words[3])
                                                                           : std::nullopt;
    if (group_ && configs::contains(sheet.line, "[Shutdown]"))
      sheet.put({"state", is_stormed}, *group_, std::uint64_t{1});
    return true;
  }

  void start_command() override { has_port_ = false; }

  void go_on(Sheet& sheet) override {
    const auto& words = sheet.words;
    if (sheet.line[0] == '|' && group_) {
      const std::vector<std::string_view> cells = split(sheet.line, '|');
      const Column* column = cells.size() > 2 ? find_qos_group_column(trim(cells[1])) : nullptr;
      if (column != nullptr) sheet.put(*column, *group_, trim(cells[2]));
      if (column != nullptr && cells.size() == 6) sheet.put(*column, *group_, trim(cells[3]));  // "OOBFC Unicast"
    } else if (sheet.starts({"Ingress", "MMU", "Drop", "Pkts"})) {
      sheet.put({"Ingress MMU Drop Pkts", ingress_drops}, whole_port, words.back());
    } else if (sheet.starts({"Per", "Slice"})) {
      is_of_slice_ = true;
    } else if (sheet.starts({"Ingress", "Overflow", "Drop", "Pkts"}) && !is_of_slice_) {
      sheet.put({"Ingress Overflow Drop Pkts", ingress_drops}, whole_port, words.back());
    } else if (const auto cos = priority_after("", words[0]);
               cos && words.size() >= 5 && words.end()[-2].ends_with("ctive")) {
      sheet.put({"TxCount", pauses_sent}, *cos, words.end()[-3]);
      sheet.put({"RxCount", pauses_received}, *cos, words.back());
    }
  }

 private:
  bool has_port_ = false;
  bool is_of_slice_ = false;  // whose drops are those of many ports
  std::optional<int> group_;
};

// VRP's `display interface`.
class VrpParagraph final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    if (sheet.words.size() < 5 || sheet.words[1] != "current" || sheet.words[2] != "state") return false;
    sheet.set_switch_port(sheet.words[0], "vrp");
    sheet.put({"current state is down", is_down}, whole_port, std::uint64_t{!is_word(sheet.words[4], "up")});
    is_output_ = false;
    return true;
  }

  void go_on(Sheet& sheet) override {
    static constexpr auto input = std::to_array<Column>({{"Speed", speed},
                                                         {"CRC", crc_errors},
                                                         {"Discard", ingress_drops},
                                                         {"Pause", link_pauses_received},
                                                         {"RxPause", link_pauses_received}});
    static constexpr auto output =
        std::to_array<Column>({{"Discard", egress_drops}, {"Pause", link_pauses_sent}, {"TxPause", link_pauses_sent}});
    const std::string_view label = trim(split(sheet.line, ':').front());
    if (label != "Input" && label != "Output")
      return put_labelled(sheet, is_output_ ? std::span<const Column>(output) : input);
    is_output_ = label == "Output";
    each_figure(sheet, [&](std::string_view number, std::string_view unit) {
      if (unit == "bytes")
        sheet.put(is_output_ ? Column{"Output bytes", bytes_sent} : Column{"Input bytes", bytes_received}, whole_port,
                  number);
    });
  }

 private:
  bool is_output_ = false;
};

// Junos's `show interfaces` with `extensive`, `queue` and `diagnostics optics`.
class JunosParagraph final : public Format {
 public:
  bool takes(Sheet& sheet) override {
    if (!sheet.starts({"Physical", "interface:"}) || sheet.words.size() < 3) return false;
    sheet.set_switch_port(without_comma(sheet.words[2]), "junos");
    if (sheet.words.size() > 3) sheet.put({"Physical link is Down", is_down}, whole_port, sheet.words.back());
    part_ = other;
    return true;
  }

  void go_on(Sheet& sheet) override {
    static constexpr auto link = std::to_array<Column>({{"Speed", speed}});
    static constexpr auto input = std::to_array<Column>({{"Drops", ingress_drops}, {"Resource errors", ingress_drops}});
    static constexpr auto output =
        std::to_array<Column>({{"Carrier transitions", flaps, 0.5}, {"Drops", egress_drops}});
    static constexpr auto queue = std::to_array<Column>({{"Packets", frames_sent},
                                                         {"Bytes", bytes_sent},
                                                         {"Tail-dropped packets", egress_drops},
                                                         {"RED-dropped packets", wred_drops},
                                                         {"ECN-CE packets", marked}});
    const auto& words = sheet.words;
    if (sheet.starts({"Logical", "interface"})) sheet.set_switch_port("", "junos");
    if (enters_part(sheet)) return;
    if (part_ == input_faults || part_ == output_faults) {
      put_labelled(sheet, part_ == input_faults ? input : output);
    } else if (part_ == queue_rows && words.size() >= 4 && priority_after("", words[0])) {
      sheet.put({"Transmitted packets", frames_sent}, words[0][0] - '0', words.end()[-2]);
      sheet.put({"Dropped packets", egress_drops}, words[0][0] - '0', words.back());
    } else if (part_ == transmitted && queue_ && configs::contains(sheet.line, ":")) {
      const std::vector<std::string_view> sides = split(sheet.line, ':');
      const std::string_view figure = split(trim(sides[1]), ' ').front();
      const Column* column = find_column(queue, trim(sides[0]));
      if (column != nullptr && figure != "Not") sheet.put(*column, *queue_, figure);  // "Not Available"
    } else if (sheet.starts({"Link-level"})) {
      put_labelled(sheet, link);
    } else if (sheet.starts({"Laser", "receiver", "power", "low"}) || sheet.starts({"Laser", "rx", "power", "low"})) {
      sheet.put({"Laser receiver power low", has_weak_light}, whole_port, std::uint64_t{words.back() == "On"});
    } else {
      read_mac_line(sheet);
    }
  }

 private:
  bool enters_part(const Sheet& sheet) {
    if (sheet.starts({"Ingress", "queues:"}) || sheet.starts({"Egress", "queues:"})) {
      part_ = sheet.starts({"Ingress"}) ? ingress_queues : other;
    } else if (part_ == ingress_queues) {
      return true;
    } else if (sheet.starts({"Input", "errors:"}) || sheet.starts({"Output", "errors:"})) {
      part_ = sheet.starts({"Input"}) ? input_faults : output_faults;
    } else if (sheet.starts({"Queue", "counters:"})) {
      part_ = queue_rows;
    } else if (sheet.starts({"Queue:"}) && sheet.words.size() > 1) {
      queue_ = priority_after("", without_comma(sheet.words[1]));
      part_ = other;
    } else if (sheet.starts({"Transmitted:"})) {
      part_ = transmitted;
    } else if (sheet.starts({"Queue", "number:"}) || sheet.starts({"Active"}) || sheet.starts({"MAC", "statistics:"})) {
      part_ = other;
    } else {
      return false;
    }
    return true;
  }

  static void read_mac_line(Sheet& sheet) {
    const auto& words = sheet.words;
    if (words.size() != 4 && words.size() != 5) return;
    const auto put_both = [&](const char* name, Counter received, Counter sent, int priority) {
      sheet.put({name, received}, priority, words.end()[-2]);
      sheet.put({name, sent}, priority, words.back());
    };
    if (sheet.starts({"Total", "octets"})) put_both("Total octets", bytes_received, bytes_sent, whole_port);
    if (sheet.starts({"MAC", "pause", "frames"}))
      put_both("MAC pause frames", link_pauses_received, link_pauses_sent, whole_port);
    if (const auto priority = priority_after("", words[2]); priority && sheet.starts({"Priority", ":"}))
      put_both("PFC Priority #", pauses_received, pauses_sent, *priority);
    if (sheet.starts({"CRC/Align", "errors"})) sheet.put({"CRC/Align errors", crc_errors}, whole_port, words[2]);
    if (words.size() == 4 && sheet.starts({"FEC", "Corrected", "Errors"}))
      sheet.put({"FEC Corrected Errors", fec_corrected}, whole_port, words[3]);
    if (words.size() == 4 && sheet.starts({"FEC", "Uncorrected", "Errors"}))
      sheet.put({"FEC Uncorrected Errors", fec_uncorrected}, whole_port, words[3]);
  }

  enum { other, input_faults, output_faults, queue_rows, transmitted, ingress_queues } part_ = other;
  std::optional<int> queue_;
};

}  // namespace

const Column* find_qos_group_column(std::string_view name) {
  static constexpr auto columns = std::to_array<Column>({{"Tx Pkts", frames_sent},
                                                         {"Tx Byts", bytes_sent},
                                                         {"WRED/AFD & Tail Drop Pkts", egress_drops},
                                                         {"WRED & Tail Drop Pkts", egress_drops},
                                                         {"WD & Tail Drop Pkts", egress_drops},
                                                         {"Dropped Pkts", egress_drops},
                                                         {"ECN Pkts", marked},
                                                         {"Shutdown", watchdog_trips}});
  return find_column(columns, name);
}

void add_interface_formats(Formats& formats) {
  formats.push_back(std::make_unique<InterfaceParagraph>());
  formats.push_back(std::make_unique<QueuingParagraph>());
  formats.push_back(std::make_unique<VrpParagraph>());
  formats.push_back(std::make_unique<JunosParagraph>());
}

}  // namespace nodrop::counters
