#include <algorithm>
#include <cmath>

#include "core/csv_table.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "formats/config/cabling.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

class CableTable {
 public:
  // Without `has_port_columns`, a cell names both the device and its port.
  CableTable(std::string_view text, const std::string& file, bool has_port_columns = true)
      : table_(text, file,
               {{.names = "side_a_device", .is_required = true},
                {.names = "side_a_name", .is_required = has_port_columns},
                {.names = "side_a_type"},
                {.names = "side_b_device", .is_required = true},
                {.names = "side_b_name", .is_required = has_port_columns},
                {.names = "side_b_type"},
                {"speed bandwidth linkspeed", "portspeed speeda aspeed rate linkrate bw", Dimension::rate, "Mbps"},
                {"length cablelength", "distance len cablelen fiberlength fibrelength meters metres reach",
                 Dimension::length, "m"},
                {"length_unit lengthunits", "unit units"}},
               guess) {}

  std::optional<Diagnostic> lack() {
    if (!table_.find_header()) return table_.missing();
    return Diagnostic{table_.place(), "no rows follow the header", "export it again"};
  }

  bool read(Cabling& cabling) {
    if (!table_.find_header()) return false;
    bool has_rows = false;
    while (table_.next_row()) {
      has_rows = has_rows || (table_.has(a_port) && table_.has(b_port)) || is_joined_row();
      read_row(cabling);
    }
    if (!has_rows) return false;
    if (auto unused = table_.unused_columns(Severity::note)) cabling.findings.push_back(std::move(*unused));
    return true;
  }

 private:
  enum Column : std::uint8_t { a_node, a_port, a_type, b_node, b_port, b_type, speed, length, unit };

  // Every tool has its own words for the two ends.
  static std::optional<std::size_t> guess(const std::string& word) {
    const auto has = [&](std::initializer_list<std::string_view> parts) {
      return std::ranges::any_of(parts, [&](std::string_view part) { return contains(word, part); });
    };
    if (has({"enabled", "vlan", "rack", "site", "speed", "length"}) || is_one_of(word, {"type", "cabletype"}))
      return {};
    const bool is_far = starts_with_any(word, {"sideb", "terminationb", "end", "peer", "remote", "neighbo", "to", "dst",
                                               "dest", "target", "b", "z"}) ||
                        word.ends_with('b') || word.ends_with('z') || word.ends_with('2');
    if (has({"type"})) return is_far ? b_type : a_type;
    const bool is_port = has({"port", "interface"});
    if (!is_port && has({"device", "node", "switch", "host", "system"})) return is_far ? b_node : a_node;
    if (is_port || has({"intf", "termination"})) return is_far ? b_port : a_port;
    if (!is_one_of(word, {"from", "to", "source", "destination", "src", "dst", "peer", "neighbor"})) return {};
    return is_far ? b_node : a_node;
  }

  const std::string& cell(Column column) const { return table_.cell(column); }

  // A bare number is in Mb/s. Below a gigabit it more likely means Gb/s.
  std::optional<Rate> read_speed() {
    if (cell(speed).empty() || lower(cell(speed)) == "auto") return std::nullopt;
    const std::optional<double> bits = table_.amount(speed);
    const bool is_bare = is_digit(cell(speed).back());
    if (bits && *bits < 1e9 && is_bare && !table_.states_unit(speed)) {
      throw InputError(table_.place(), "the speed " + in_quotes(cell(speed)) + " needs its unit",
                       "write it like 400G or 100M, or put the unit in the heading");
    }
    std::optional<Rate> rate;
    if (bits) {
      rate = Rate{std::llround(std::min(*bits, 1e18))};
    } else if (matches_pattern("*g*", cell(speed)) || matches_pattern("*full", cell(speed))) {
      rate = parse_port_speed(cell(speed));  // as a switch writes it: 200g-4
    }
    if (rate && *rate >= limits::min_rate && *rate <= limits::max_rate) return rate;
    table_.refuse(speed, "a speed", "write it like 400G");
  }

  std::optional<double> read_length() {
    if (cell(length).empty()) return std::nullopt;
    if (!cell(unit).empty() && !unit_amount(Dimension::length, cell(unit))) {
      table_.refuse(unit, "a unit of length", "use m, km, cm, ft or in");
    }
    const std::optional<double> metres = table_.amount(length, cell(unit));
    if (!metres || *metres > longest_cable) table_.refuse(length, "a cable's length", "write it like 30 or 1.5km");
    return metres;
  }

  bool is_joined_row() const {
    return !table_.has(a_port) && !table_.has(b_port) && (contains(cell(a_node), ":") || contains(cell(b_node), ":"));
  }

  CableClaim::End end_of(Column node, Column port) const {
    if (table_.has(port)) return {cell(node), cell(port)};
    const std::string_view text = cell(node);
    const std::size_t colon = std::min(text.find(':'), text.size());
    return {std::string(trim(text.substr(0, colon))), std::string(trim(text.substr(std::min(colon + 1, text.size()))))};
  }

  void read_row(Cabling& cabling) {
    if (table_.has(a_port) != table_.has(b_port)) return;
    const CableClaim::End near = end_of(a_node, a_port), far = end_of(b_node, b_port);
    if (near.port.empty() && far.port.empty()) return;
    if (!table_.reaches(a_node) || !table_.reaches(b_node)) throw InputError(table_.place(), "this row is cut short");
    if (cell(a_node).empty() || cell(b_node).empty()) return;  // nothing is plugged in
    const std::string types = plain_word(cell(a_type) + ' ' + cell(b_type));
    if (contains(types, "console") || contains(types, "power")) return;
    if (matches_pattern("*front*port*", types) || matches_pattern("*rear*port*", types)) {
      return cabling.panel_rows.push_back(table_.place());
    }
    for (const auto& [node, type] : {std::pair{near.node, a_type}, {far.node, b_type}}) {
      if (!contains(cell(type), ".")) cabling.note_role(node, cell(type));
    }
    cabling.claims.push_back({near, far, CableSource::plan, table_.place(), read_speed(), read_length()});
  }

  CsvTable table_;
};

}  // namespace

bool read_cabling_table(std::string_view text, const std::string& file, Cabling& cabling) {
  return CableTable(text, file).read(cabling) ||
         (matches_pattern("*.?sv", file) && CableTable(text, file, false).read(cabling));
}

std::optional<Diagnostic> lack_of_cabling_table(std::string_view text, const std::string& file) {
  std::optional<Diagnostic> lack = matches_pattern("*.?sv", file) ? CableTable(text, file).lack() : std::nullopt;
  if (lack) lack->cause.insert(0, "this is no list of cables: ");
  return lack;
}

}  // namespace nodrop::configs
