#include <algorithm>
#include <array>
#include <map>

#include "core/csv.hpp"
#include "core/quantity_text.hpp"
#include "core/text.hpp"
#include "formats/config/cabling.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

void note_role(const std::string& node, const std::string& role, Cabling& cabling) {
  if (role.empty()) return;
  (is_one_of(lower(role), {"host", "server", "linux"}) ? cabling.hosts : cabling.switches).insert(node);
}

// "node:port", or { node, interface }.
CableClaim::End read_end(const Value& end) {
  if (end.is_table()) return {end["node"].string(), end["interface"].string()};
  const std::size_t colon = end.string().find(':');
  return {end.string().substr(0, colon), colon == std::string::npos ? "" : end.string().substr(colon + 1)};
}

void add_pair(const Value& ends, bool by_linux_names, Cabling& cabling) {
  if (ends.items().size() != 2) throw InputError(ends.place, "a link needs two ends");
  const CableClaim::End near = read_end(ends.items()[0]), far = read_end(ends.items()[1]);
  if (near.port.empty() || far.port.empty()) return;  // such as "outbound"
  cabling.claims.push_back({.near = near, .far = far, .place = ends.place, .by_linux_names = by_linux_names});
}

void read_containerlab(const Value& topology, Cabling& cabling) {
  for (const auto& [name, node] : topology["nodes"].members()) {
    if (node["kind"].string() == "linux" && !contains(lower(node["image"].string()), "sonic"))
      cabling.hosts.insert(name);
  }
  for (const Value& link : topology["links"].items()) {
    if (!link["endpoints"].is_null()) add_pair(link["endpoints"], true, cabling);
  }
}

class DotReader {
 public:
  DotReader(const Capture& capture, Cabling& cabling) : capture_(capture), cabling_(cabling) {}

  void read() {
    for (const CapturedLine& line : capture_.lines) scan(line);
    if (tokens_.back().text != "}") throw InputError({capture_.file, tokens_.back().line}, "the graph is cut short");
    while (next_ < tokens_.size()) read_statement();
  }

 private:
  struct Token {
    std::string text;
    int line;
    bool is_name;
  };

  void scan(const CapturedLine& line) {
    for (std::string_view rest = line.text; !rest.empty(); rest = trim(rest)) {
      if (in_comment_ || rest.starts_with("/*")) {
        in_comment_ = !contains(rest, "*/");
        rest.remove_prefix(in_comment_ ? rest.size() : rest.find("*/") + 2);
        continue;
      }
      if (starts_with_any(rest, {"#", "//"})) return;
      Token& token = tokens_.emplace_back(Token{"", line.number, true});
      std::size_t end = 1;
      if (rest[0] == '"') {
        for (; end < rest.size() && rest[end] != '"'; ++end)
          token.text += rest[end] == '\\' && end + 1 < rest.size() ? rest[++end] : rest[end];
        rest.remove_prefix(std::min(end + 1, rest.size()));
        continue;
      }
      end = std::min({rest.find_first_of(" \t\":;,=[]{}"), rest.find("--"), rest.find("->"), rest.size()});
      token.is_name = end > 0;
      token.text = rest.substr(0, end > 0 ? end : rest[0] == '-' ? 2 : 1);
      rest.remove_prefix(token.text.size());
    }
  }

  bool take(std::string_view mark) {
    const bool found = next_ < tokens_.size() && !tokens_[next_].is_name && tokens_[next_].text == mark;
    next_ += found ? 1 : 0;
    return found;
  }
  std::string take_text() { return next_ < tokens_.size() ? tokens_[next_++].text : ""; }

  void read_statement() {
    const Place place{capture_.file, tokens_[next_].line};
    std::vector<CableClaim::End> chain;
    do {
      chain.push_back({take_text()});
      if (take(":")) chain.back().port = take_text();
    } while (take("--") || take("->"));
    std::map<std::string, std::string> attributes;
    for (bool open = take("["); open && next_ < tokens_.size() && !take("]");) {
      const std::string key = take_text();
      if (take("=")) attributes[key] = take_text();
    }
    if (chain.size() == 1) note_role(chain[0].node, attributes["function"], cabling_);
    for (std::size_t i = 1; i < chain.size(); ++i) {
      CableClaim& claim = cabling_.claims.emplace_back(CableClaim{chain[i - 1], chain[i], CableSource::plan, place});
      claim.speed = parse_port_speed(attributes["speed"]);
      if (const auto delay = parse_cable(attributes["length"])) claim.metres = *delay / 5_ns;
    }
  }

  const Capture& capture_;
  Cabling& cabling_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  bool in_comment_ = false;
};

// What a column holds, such as "a-node" or "speed", from the words of its heading.
std::string column_role(const std::string& heading) {
  std::string word;
  for (const char c : lower(heading)) word += is_letter(c) || is_digit(c) ? std::string{c} : "";
  if (is_one_of(word, {"lengthunit", "unit"})) return "unit";
  if (starts_with_any(word, {"length", "cablelength"})) return "length";
  if (starts_with_any(word, {"speed", "bandwidth"})) return "speed";
  if (word == "sideaname" || word == "sidebname") return word.substr(4, 1) + "-port";
  const auto has = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return contains(word, part); });
  };
  const bool is_far = starts_with_any(word, {"sideb", "terminationb", "end", "peer", "remote", "neighbo", "to", "dst",
                                             "dest", "target", "b", "z"}) ||
                      word.ends_with('b') || word.ends_with('z') || word.ends_with('2');
  const std::string side = is_far ? "b" : "a";
  if (has({"enabled", "vlan", "rack", "site"}) || is_one_of(word, {"type", "cabletype"})) return "";
  if (has({"type"})) return side + "-type";
  if (has({"device", "node", "switch", "host", "system"}) && !has({"port", "interface"})) return side + "-node";
  if (has({"port", "interface", "intf", "termination"})) return side + "-port";
  return is_one_of(word, {"from", "to", "source", "destination", "src", "dst", "peer", "neighbor"}) ? side + "-node"
                                                                                                    : "";
}

std::optional<double> read_length(std::string text, std::string unit, const Place& place) {
  if (text.empty()) return std::nullopt;
  const std::size_t end =
      parse_number(text) ? text.size() : std::min(text.find_first_not_of("0123456789.,"), text.size());
  if (end < text.size()) unit = trim(text.substr(end));
  text.resize(end);
  const bool ambiguous = text.size() > 4 && text[text.size() - 4] == ',' && !text.starts_with('0');  // 1,500
  std::ranges::replace(text, ',', '.');
  const std::map<std::string, double> units = {{"", 1},        {"m", 1},        {"meters", 1},  {"metres", 1},
                                               {"km", 1000},   {"cm", 0.01},    {"ft", 0.3048}, {"feet", 0.3048},
                                               {"in", 0.0254}, {"mi", 1609.344}};
  const auto scale = units.find(lower(unit));
  const std::optional<double> number = parse_number(text);
  if (!number || ambiguous || scale == units.end() || *number * scale->second > 2e8) {
    throw InputError(place, "cannot read this cable's length", "write a plain number, in m, km, cm, ft or in");
  }
  return *number * scale->second;
}

// A bare number is in Mb/s. Below a gigabit it more likely means Gb/s, or has a point between its thousands.
std::optional<Rate> read_speed(const std::string& text, const Place& place) {
  if (text.empty() || lower(text) == "auto") return std::nullopt;
  const std::optional<double> mbps = parse_number(text);
  if (mbps && *mbps < 1000) {
    throw InputError(place, "the speed " + in_quotes(text) + " needs its unit", "write it like 400G or 100M");
  }
  const std::optional<Rate> speed = parse_port_speed(mbps ? std::to_string(*mbps) : text);
  if (!speed) throw InputError(place, in_quotes(text) + " is not a speed", "write it like 400G, or in Mb/s");
  return speed;
}

bool read_table(const Capture& capture, Cabling& cabling) {
  std::map<std::string, std::size_t> columns;
  const auto has_ends = [&] {
    return std::ranges::all_of(std::array{"a-node", "a-port", "b-node", "b-port"},
                               [&](const char* role) { return columns.contains(role); });
  };
  constexpr std::size_t most_title_rows = 10;
  Capture table = capture;
  for (std::size_t row = 0; row < std::min(most_title_rows, capture.lines.size()) && !has_ends(); ++row) {
    columns.clear();
    std::string text = capture.lines[row].text;
    std::ranges::replace_if(
        text, [](char c) { return c == ';' || c == '\t'; }, ',');
    std::size_t column = 0;
    for (const std::string_view heading : split(text, ','))
      columns.try_emplace(column_role(std::string(heading)), column++);
    if (!has_ends()) table.lines.erase(table.lines.begin());
  }
  if (!has_ends()) return false;
  const std::string text = table.text();
  CsvReader reader(text, capture.file);
  const std::optional<CsvRow> header = reader.next();
  bool has_rows = false;
  while (const std::optional<CsvRow> row = reader.next()) {
    has_rows = true;
    const auto cell = [&](const char* role) {
      return columns.contains(role) && columns[role] < row->cells.size() ? row->cells[columns[role]] : "";
    };
    const Place place{capture.file, row->line};
    if (row->cells == header->cells || (cell("a-port").empty() && cell("b-port").empty())) continue;
    if (row->cells.size() <= std::max(columns["a-node"], columns["b-node"]))
      throw InputError(place, "this row is cut short");
    if (cell("a-node").empty() || cell("b-node").empty()) continue;  // nothing is plugged in
    const auto is_data = [&](const char* role) {
      return !contains(cell(role), "console") && !contains(cell(role), "power");
    };
    if (!is_data("a-type") || !is_data("b-type")) continue;
    if (const std::string types = cell("a-type") + cell("b-type");
        contains(types, "frontport") || contains(types, "rearport")) {
      cabling.panel_rows.push_back(place);
      continue;
    }
    for (const auto& [node, type] : {std::pair{"a-node", "a-type"}, {"b-node", "b-type"}}) {
      if (!contains(cell(type), ".")) note_role(cell(node), cell(type), cabling);
    }
    cabling.claims.push_back({{cell("a-node"), cell("a-port")},
                              {cell("b-node"), cell("b-port")},
                              CableSource::plan,
                              place,
                              read_speed(cell("speed"), place),
                              read_length(cell("length"), cell("unit"), place)});
  }
  return has_rows;
}

}  // namespace

bool read_cabling_plan(const Capture& capture, Cabling& cabling) {
  if (capture.is_json()) {
    if (!contains(capture.text(), "\"links\"")) return false;
    const Value document = capture.json();
    const Value& links = (document["content"].is_table() ? document["content"] : document)["links"];
    for (const Value& link : links.items()) {
      if (link.is_list()) add_pair(link, false, cabling);
    }
    return !links.items().empty() && links.items().front().is_list();
  }
  if (capture.has_line("topology:") && capture.has_line("nodes:")) {
    read_containerlab(capture.yaml()["topology"], cabling);
    return true;
  }
  if (capture.has_line("graph ") || capture.has_line("graph{") || capture.has_line("strict graph") ||
      capture.has_line("digraph ")) {
    DotReader(capture, cabling).read();
    return true;
  }
  return read_table(capture, cabling);
}

}  // namespace nodrop::configs
