// Switches' counters in tables: a header, and a row for each port, queue or priority.
#include <algorithm>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/sheet.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

constexpr auto sonic_columns = std::to_array<Column>({
    {"STATE", is_down},
    {"RX_OK", frames_received},
    {"TX_OK", frames_sent},
    {"RX_ERR", input_errors},
    {"RX_DRP", ingress_drops},
    {"TX_DRP", egress_drops},
    {"FEC_CORR", fec_corrected},
    {"FEC_UNCORR", fec_uncorrected},
    {"Counter/pkts", frames_sent},
    {"Counter/bytes", bytes_sent},
    {"Drop/pkts", egress_drops},
    {"WredDrp/pkts", wred_drops},
    {"EcnMarked/pkts", marked},
});
constexpr auto sonic_status_columns =
    std::to_array<Column>({{"Speed", speed}, {"Oper", is_down}, {"Flap Count", flaps, 0.5}});
constexpr auto sonic_watchdog_columns =
    std::to_array<Column>({{"STATUS", is_stormed}, {"STORM DETECTED/RESTORED", watchdog_trips}});
constexpr Column sonic_pauses_received{"Rx PFC#", pauses_received}, sonic_pauses_sent{"Tx PFC#", pauses_sent},
    sonic_group_drops{"PG#", ingress_drops};

// Both EOS and NX-OS have the first four, and InDiscards.
constexpr auto eos_columns = std::to_array<Column>({{"InOctets", bytes_received},
                                                    {"OutOctets", bytes_sent},
                                                    {"InUcastPkts", frames_received},
                                                    {"OutUcastPkts", frames_sent},
                                                    {"FCS", crc_errors},
                                                    {"InDiscards", ingress_drops}});
constexpr auto nxos_columns = std::to_array<Column>({{"FCS-Err", crc_errors}, {"OutDiscards", egress_drops}});
// NVUE rounds bytes to a few digits, which hides their growth, so its frames are read.
constexpr auto nvue_columns = std::to_array<Column>({
    {"rx-frames", frames_received},
    {"rx-buffer-discards", ingress_drops},
    {"rx-shared-buffer-discards", pool_drops},
    {"tx-frames", frames_sent},
    {"tx-uc-buffer-discards", egress_drops},
    {"wred-discards", wred_drops},
    {"rx-pause-frames", pauses_received},
    {"tx-pause-frames", pauses_sent},
    {"status", is_stormed},
    {"deadlock-count", watchdog_trips},
});
constexpr auto vrp_columns = std::to_array<Column>({{"ECN-marked packets", marked}});

using Cells = std::vector<std::string_view>;

// A cell may be two words: "Port Rx", "2000.00 MB/s".
template <class Joins>
void split_cells(const Sheet& sheet, Cells& cells, const Joins& joins) {
  cells.clear();
  for (const std::string_view word : sheet.words) {
    if (!cells.empty() && joins(cells.back(), word)) {
      cells.back() = {cells.back().begin(), word.end()};
    } else {
      cells.push_back(word);
    }
  }
}

// NVUE prints counts of frames, too, as sizes: "0 Bytes", "1.43 MB".
std::optional<std::uint64_t> parse_scaled_count(std::string_view cell) {
  const std::vector<std::string_view> words = split_words(cell);
  std::optional<double> number = parse_number(words[0]);
  for (const std::string_view unit : {"Bytes", "KB", "MB", "GB", "TB"}) {
    if (number >= 0 && number < 1e18 && is_word(words.back(), unit)) return static_cast<std::uint64_t>(*number);
    if (number) *number *= 1024;
  }
  return std::nullopt;
}

class ColumnTable final : public Format {
 public:
  void start_command() override { shows_watermarks_ = false; }

  bool takes(Sheet& sheet) override {
    if (sheet.starts({"Ingress"})) shows_watermarks_ = !configs::contains(sheet.line, "dropped");
    const bool by_class =
        sheet.starts({"priority-group"}) || sheet.starts({"traffic-class"}) || sheet.starts({"switch-priority"});
    const bool is_watchdog = sheet.starts({"QUEUE", "STATUS"});
    const bool is_status = sheet.starts({"Interface", "Lanes"}) || sheet.starts({"Interface", "Flap"});
    const bool is_netstat = sheet.starts({"Interface", "MTU", "RX_OK"}) || sheet.starts({"Iface", "MTU"});
    if (!by_class && !is_watchdog && !is_status && !is_netstat && !sheet.starts({"Port"}) && !sheet.starts({"IFACE"}) &&
        !sheet.starts({"Interface", "ECN-marked"}))
      return false;
    if (sheet.starts({"Port", "mode"}) || sheet.starts({"Port", "Ingress"}) || sheet.starts({"Port", "Egress"}) ||
        sheet.words.size() < 2 || configs::contains(sheet.line, ":"))
      return false;  // lines in the midst of other formats
    split_cells(sheet, cells_, [](std::string_view last, std::string_view word) {
      return (is_word(last, "Port") && (is_word(word, "Rx") || is_word(word, "Tx"))) || is_word(last, "STORM") ||
             word.starts_with('(') || is_word(word, "OK/DROP") || is_word(word, "LAST") || is_word(word, "packets") ||
             is_word(last, "Flap");
    });
    rows_ = by_class ? classes : is_watchdog ? queues : rows_after_port();
    has_free_text_ = is_status;
    is_netstat_ = is_netstat;
    fields_.clear();
    for (std::size_t i = 1; i < cells_.size(); ++i) add_field(i);
    width_ = cells_.size();
    if (by_class && !fields_.empty() && !sheet.knows_whose_table()) fields_.clear();
    if (!fields_.empty()) sheet.note_understood();
    return true;
  }

  void go_on(Sheet& sheet) override {
    if (fields_.empty()) return;
    const std::string_view first = sheet.words[0];
    const std::size_t colon = rows_ == queues ? first.rfind(':') : std::string_view::npos;
    if (rows_ == classes ? !configs::is_digit(first[0]) : !has_digit(first)) {
      if (configs::is_letter(first[0]) && !is_netstat_) fields_.clear();  // something else begins
      return;
    }
    const std::string_view port = rows_ == classes ? sheet.command_port : first.substr(0, colon);
    sheet.set_switch_port(port, dialect_of(port));
    if (sheet.port() == nullptr) return;
    split_cells(sheet, cells_, [](std::string_view /*last*/, std::string_view word) {
      return word[0] == '(' || (configs::is_letter(word[0]) &&
                                (word.ends_with("B/s") || word == "Bytes" || (word.size() == 2 && word[1] == 'B')));
    });
    if (has_free_text_ ? cells_.size() <= fields_.back().cell : cells_.size() != width_)
      return sheet.note_unread("this row does not fit its table's header");
    const std::optional<int> priority = row_priority(first.substr(colon + 1));
    if (!priority) return;
    for (const Field& field : fields_) {
      std::string_view cell = cells_[field.cell];
      if (rows_ == queues && cell != "N/A") cell = cell.substr(0, cell.find('/'));
      if (cell == "Never") cell = "0";  // flaps
      if (const auto scaled = rows_ == classes ? parse_scaled_count(cell) : std::nullopt) {
        sheet.put(*field.column, *priority, *scaled);
      } else {
        sheet.put(*field.column, field.priority.value_or(*priority), cell);
      }
    }
  }

 private:
  enum Rows { ports, ports_and_queues, queues, classes };  // Et1; Ethernet0 UC3; Ethernet0:3; 3

  struct Field {
    std::size_t cell;
    const Column* column;
    std::optional<int> priority;
  };

  static bool has_digit(std::string_view word) { return std::ranges::any_of(word, configs::is_digit); }

  // EOS shares headers with NX-OS and SONiC, but only it writes Et1, and only NX-OS of the two Eth1/1.
  const char* dialect_of(std::string_view port) const {
    if (port.size() > 2 && port.starts_with("Et") && configs::is_digit(port[2])) return "eos";
    return port.starts_with("Eth") && std::string_view(dialect_) == "eos" ? "nxos" : dialect_;
  }

  Rows rows_after_port() const { return cells_.size() > 1 && is_word(cells_[1], "TxQ") ? ports_and_queues : ports; }

  // Nothing for a queue of multicast.
  std::optional<int> row_priority(std::string_view key) const {
    if (rows_ == ports) return whole_port;
    if (rows_ != ports_and_queues) return priority_after("", key);
    const std::optional<int> unicast = priority_after("UC", cells_[1]);
    return unicast ? unicast : priority_after("ALL", cells_[1]);
  }

  void add_field(std::size_t cell) {
    const auto add = [&](const Column* column, const char* dialect, std::optional<int> priority = std::nullopt) {
      if (column == nullptr) return;
      fields_.push_back({cell, column, priority});
      dialect_ = dialect;
    };
    const std::string_view name = cells_[cell];
    if (rows_ == classes) return add(find_column(nvue_columns, name), "nvue");
    if (rows_ == queues) return add(find_column(sonic_watchdog_columns, name), "sonic");
    if (has_free_text_) return add(find_column(sonic_status_columns, name), "sonic");
    if (const std::optional<int> priority = priority_after("PFC", name)) {
      const bool sent = is_word(cells_[0].substr(cells_[0].size() - 2), "Tx");
      return add(cells_[0].size() == 4 ? nullptr
                 : sent                ? &sonic_pauses_sent
                                       : &sonic_pauses_received,
                 "sonic", priority);
    }
    if (const std::optional<int> group = priority_after("PG", name))
      return add(shows_watermarks_ ? nullptr : &sonic_group_drops, "sonic", group);
    add(find_column(sonic_columns, name), is_netstat_ ? "nvue" : "sonic");
    add(find_column(eos_columns, name), "eos");
    add(find_column(nxos_columns, name), "nxos");
    add(find_column(vrp_columns, name), "vrp");
  }

  Rows rows_ = ports;
  Cells cells_;
  std::vector<Field> fields_;
  std::size_t width_ = 0;
  bool has_free_text_ = false;
  bool is_netstat_ = false;        // Cumulus's, with rows for bridges and the like among those of the ports
  bool shows_watermarks_ = false;  // SONiC's have the same header as its drops, under another title
  const char* dialect_ = "";
};

// NX-OS's "Port  Mode Oper(VL bmap)  RxPPP  TxPPP".
class PauseTable final : public Format {
 public:
  bool takes(Sheet& sheet) override { return sheet.starts({"Port", "Mode"}) && is_word(sheet.words.back(), "TxPPP"); }

  void go_on(Sheet& sheet) override {
    if (sheet.words.size() < 5 || !configs::is_one_of(lower(sheet.words[1]), {"on", "off", "auto"})) return;
    sheet.set_switch_port(sheet.words[0], "nxos");
    sheet.put({"RxPPP", pauses_received}, whole_port, sheet.words.end()[-2]);
    sheet.put({"TxPPP", pauses_sent}, whole_port, sheet.words.back());
  }
};

// NX-OS's `show interface priority-flow-control detail`: a port's name, its modes, and a row for each direction.
class PauseParagraph final : public Format {
 public:
  void start_command() override { name_.clear(); }

  bool takes(Sheet& sheet) override {
    if (sheet.words.size() == 1) name_ = sheet.line;
    if (!sheet.starts({"Admin", "Mode:"})) return false;
    sheet.set_switch_port(std::exchange(name_, ""), "nxos");
    return true;
  }

  void go_on(Sheet& sheet) override {
    const bool sent = sheet.starts({"Tx"});
    const std::vector<std::string_view> cells = split(sheet.line, '|');
    if ((!sent && !sheet.starts({"Rx"})) || cells.size() <= priority_count) return;
    for (int priority = 0; priority < priority_count; ++priority) {
      sheet.put(sent ? Column{"Tx Priority#", pauses_sent} : Column{"Rx Priority#", pauses_received}, priority,
                trim(cells[priority + 1]));
    }
  }

 private:
  std::string name_;
};

// VRP's, in which a row takes two lines.
class TwoLineTable final : public Format {
 public:
  void start_command() override { port_.clear(); }

  bool takes(Sheet& sheet) override {
    if (sheet.starts({"Queue", "statistics", "info:"})) {
      port_ = sheet.words.back();
      kind_ = none;
    } else if (sheet.starts({"Queue", "CIR/PIR"})) {
      kind_ = queues;
      sheet.set_switch_port(port_.empty() ? sheet.command_port : port_, "vrp");
    } else if (sheet.starts({"Interface", "Queue", "Received(Frames)"})) {
      kind_ = pauses;
    } else if (sheet.starts({"Interface", "Dropped", "Drop"})) {
      kind_ = drops;
    } else {
      return false;
    }
    queue_.reset();
    return true;
  }

  void go_on(Sheet& sheet) override {
    std::span<const std::string_view> words = sheet.words;
    if (!configs::is_digit(words[0][0])) return;
    if (kind_ != queues && configs::contains(words[0], "/")) {
      sheet.set_switch_port(words[0], "vrp");
      words = words.subspan(1);
      if (kind_ == drops && !words.empty()) sheet.put({"Dropped", ingress_drops}, whole_port, words[0]);
    }
    if (kind_ == pauses && words.size() == 4 && (queue_ = priority_after("", words[0]))) {
      sheet.put({"Received(Frames)", pauses_received}, *queue_, words[1]);
      sheet.put({"DeadlockNum", watchdog_trips}, *queue_, words[3]);
    } else if (kind_ == pauses && words.size() == 3 && queue_) {
      sheet.put({"Transmitted(Frames)", pauses_sent}, *std::exchange(queue_, std::nullopt), words[0]);
    } else if (kind_ == queues && words.size() >= 5 && queue_) {
      sheet.put({"Passed bytes", bytes_sent}, *std::exchange(queue_, std::nullopt), words[1]);
    } else if (kind_ == queues && words.size() >= 6 && (queue_ = priority_after("", words[0]))) {
      sheet.put({"Passed", frames_sent}, *queue_, words[2]);
      sheet.put({"Dropped", egress_drops}, *queue_, words[4]);
    } else if (kind_ == pauses || kind_ == queues) {
      sheet.note_unread("this row does not fit its table's header");
    }
  }

 private:
  enum { none, pauses, queues, drops } kind_ = none;
  std::string port_;
  std::optional<int> queue_;  // whose second line is due
};

}  // namespace

void add_table_formats(Formats& formats) {
  formats.push_back(std::make_unique<PauseTable>());
  formats.push_back(std::make_unique<PauseParagraph>());
  formats.push_back(std::make_unique<ColumnTable>());
  formats.push_back(std::make_unique<TwoLineTable>());
}

}  // namespace nodrop::counters
