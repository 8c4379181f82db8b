#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "formats/config/cabling.hpp"
#include "formats/config/names.hpp"

namespace nodrop::configs {
namespace {

class LldpReader {
 public:
  LldpReader(const Capture& capture, Cabling& cabling)
      : capture_(capture), cabling_(cabling), device_(capture.device) {}

  bool read() {
    if (!capture_.is_json()) return read_table() || read_details();
    if (!contains(capture_.text(), "\"lldp")) return false;
    const Value document = capture_.json();
    for (const auto& [name, chassis] : document.at_path("lldp_loc_chassis.local-chassis.chassis").members())
      device_ = name;
    const std::ptrdiff_t known = std::ssize(cabling_.claims);
    read_lldpd(only(document["lldp"])["interface"]);
    read_eapi(document["lldpNeighbors"]);
    // The order of JSON's keys means nothing, but that of the links decides which next hop a hash takes.
    std::stable_sort(
        cabling_.claims.begin() + known, cabling_.claims.end(),
        [](const CableClaim& a, const CableClaim& b) { return naturally_before(a.near.port, b.near.port); });
    return !document["lldp"].is_null() || !document["lldpNeighbors"].is_null();
  }

 private:
  void add(std::string_view port, std::string_view peer, std::string_view peer_port, int line) {
    if (port.empty() || peer.empty()) return;
    cabling_.claims.push_back({{device_, std::string(port)},
                               {std::string(unquoted(peer)), std::string(unquoted(peer_port))},
                               CableSource::lldp,
                               {capture_.file, line}});
  }

  // lldpd's json0 format puts everything in a list.
  static const Value& only(const Value& value) { return value.items().empty() ? value : value.items().front(); }

  void read_lldpd_neighbour(const std::string& name, const Value& neighbour) {
    const Value &chassis = only(neighbour["chassis"]), &port = only(neighbour["port"]), &id = only(port["id"]);
    std::string peer = only(chassis["name"])["value"].string();
    if (peer.empty() && !chassis.members().empty() && chassis["id"].is_null()) peer = chassis.members().front().key;
    if (peer.empty()) peer = only(chassis["id"])["value"].string();
    const Value& described = port["descr"].is_list() ? only(port["descr"])["value"] : port["descr"];
    const bool id_is_name = id["type"].string() == "ifname" || described.string().empty() ||
                            (id["type"].string() == "local" && !parse_integer(id["value"].string()));
    add(name, peer, (id_is_name ? id["value"] : described).string(), neighbour.place.line);
  }

  void read_lldpd(const Value& interfaces) {
    for (const Value& item : interfaces.items()) read_lldpd(item);
    if (interfaces["name"].is_string()) return read_lldpd_neighbour(interfaces["name"].string(), interfaces);
    for (const auto& [name, neighbour] : interfaces.members()) read_lldpd_neighbour(name, neighbour);
  }

  void read_eapi(const Value& neighbours) {
    for (const Value& row : neighbours.items()) {
      add(row["port"].string(), row["neighborDevice"].string(), row["neighborPort"].string(), row.place.line);
    }
    for (const auto& [name, port] : neighbours.members()) {
      for (const Value& info : port["lldpNeighborInfo"].items()) {
        add(name, info[info["systemName"].is_null() ? "chassisId" : "systemName"].string(),
            info.at_path("neighborInterfaceInfo.interfaceId").string(), info.place.line);
      }
    }
  }

  // Columns count words from the left, or from the right if negative.
  struct Layout {
    std::string_view start, mark;
    int port, peer, peer_port, least_words;
  };

  bool read_table() {
    const Layout layouts[] = {{"Port ", "Neighbor Device ID", 0, 1, -2, 4},     // EOS
                              {"Device ID", "Local Intf", 1, 0, -1, 4},         // NX-OS
                              {"Local Interface", "Chassis Id", 0, -1, -2, 4},  // Junos
                              {"Local Interface", "Exptime", 0, -1, 2, 4},      // VRP
                              {"Local Intf", "Neighbor Dev", 0, 1, 2, 4},       // older VRP
                              {"LocalPort", "RemoteDevice", 0, 1, 2, 3}};       // SONiC
    const Layout* layout = nullptr;
    std::vector<std::string_view> words;
    for (const CapturedLine& line : capture_.lines) {
      const auto heads = [&](const Layout& l) { return line.text.starts_with(l.start) && contains(line.text, l.mark); };
      if (const Layout* found = std::ranges::find_if(layouts, heads); found != std::end(layouts)) {
        layout = found;
        continue;
      }
      if (layout == nullptr || starts_with_any(line.text, {"--", "Total ", "{"})) continue;
      if (words.size() != 1 || layout->peer != 0) words.clear();  // NX-OS gives a long name a line of its own
      for (const std::string_view word : split_words(line.text)) words.push_back(word);
      if (std::ssize(words) < layout->least_words) continue;
      const auto word = [&](int column) { return words[column < 0 ? words.size() + column : column]; };
      add(word(layout->port), word(layout->peer), word(layout->peer_port), line.number);
    }
    return layout != nullptr;
  }

  // The long forms of EOS, VRP and lldpd: a heading for each port, and then "key: value".
  bool read_details() {
    std::string_view port, peer, peer_port;
    int start = 0;
    const auto flush = [&] { add(port, std::exchange(peer, ""), std::exchange(peer_port, ""), start); };
    for (const CapturedLine& line : capture_.lines) {
      const std::string_view text = line.text;
      const bool is_lldpd = text.starts_with("Interface:") && contains(text, "via: LLDP");
      if (is_lldpd || (contains(text, " neighbor") && (contains(text, " has ") || contains(text, " detected ")))) {
        const std::vector<std::string_view> words = split_words(text);
        if (!is_lldpd &&
            (words.size() < 4 || words.size() > 6 || !is_digit(words[text.starts_with("Interface") ? 3 : 2][0])))
          continue;
        flush();
        port = words[text.starts_with("Interface") ? 1 : 0];
        port = port.substr(0, port.find(','));
        start = line.number;
      }
      const std::size_t colon = text.find(':');
      if (start == 0 || colon == std::string_view::npos) continue;
      const std::string key = lower(trim(text.substr(0, colon).substr(text.starts_with("- ") ? 2 : 0)));
      const std::string_view value = trim(text.substr(colon + 1));
      if (key == "system name" || key == "sysname") peer = value;
      if (key == "port id" && peer_port.empty()) peer_port = value;
      if (key == "portid") peer_port = value.substr(value.find(' ') + 1);
    }
    flush();
    return start > 0;
  }

  const Capture& capture_;
  Cabling& cabling_;
  std::string device_;
};

}  // namespace

bool read_lldp(const Capture& capture, Cabling& cabling) { return LldpReader(capture, cabling).read(); }

}  // namespace nodrop::configs
