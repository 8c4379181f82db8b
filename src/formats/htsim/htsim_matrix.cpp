#include "formats/htsim/htsim_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

// The words of a line from `first` on, as names that are each followed by a value, or that stand alone.
class Attributes {
 public:
  Attributes(const WordLine& line, std::size_t first, std::vector<std::string> valued,
             const std::vector<std::string>& bare)
      : line_(line) {
    for (std::size_t i = first; i < line.words.size(); ++i) {
      const std::string name = lower(line.words[i]);
      const bool is_valued = std::ranges::count(valued, name) > 0;
      if (!is_valued && std::ranges::count(bare, name) == 0) {
        valued.insert(valued.end(), bare.begin(), bare.end());
        line.fail("unknown word " + in_quotes(line.words[i]), suggest(name, valued));
      }
      if (!at_.emplace(name, is_valued ? ++i : i).second) line.fail(name + " is given twice", "keep one");
    }
  }

  bool has(const std::string& name) const { return at_.contains(name); }
  std::size_t at(const std::string& name) const {
    if (!has(name)) line_.fail(fmt::format("the line has no `{}`", name), "add it");
    return at_.at(name);
  }
  std::int64_t integer(const std::string& name, std::int64_t least, std::int64_t most = INT32_MAX) const {
    return line_.integer(at(name), name, least, most);
  }

 private:
  const WordLine& line_;
  std::map<std::string, std::size_t> at_;
};

struct Trigger {
  std::int64_t count = 1;  // the signals that the next waiting flow needs
  bool is_multishot = false;
  std::int64_t signals = 0;
};

struct Connection {
  const WordLine* line;
  std::string cells;  // up to and with `id`
  std::int64_t trigger = 0;
};

class MatrixReader {
 public:
  MatrixReader(Time start_unit, std::optional<Bytes> endless, HtsimFabric& fabric)
      : start_unit_(start_unit), endless_(endless), fabric_(fabric) {}

  HtsimMatrix read(const WordFile& file) {
    const WordLine& nodes = htsim_nodes_line(file);
    if (nodes.integer(1, "Nodes", 2, limits::hosts) != fabric_.hosts) {
      nodes.fail(fmt::format("the matrix is for {} nodes, but the fabric has {}", nodes.words[1], fabric_.hosts),
                 "correct one of them");
    }
    const std::vector<std::string> header_keys = {"nodes", "connections", "triggers", "failures"};
    std::map<std::string, const WordLine*> header;
    std::vector<const WordLine*> flows;
    for (const WordLine& line : file.lines) {
      const std::string key = lower(line.words[0]);
      if (key.find("->") != std::string::npos) {
        flows.push_back(&line);
      } else if (key == "trigger") {
        read_trigger(line);
      } else if (key == "failure") {
        read_failure(line);
      } else if (std::ranges::count(header_keys, key) == 0) {
        line.fail("unknown word " + in_quotes(line.words[0]),
                  nearest(key, header_keys) ? suggest(key, header_keys) : "write a flow like `1->0 start 0 size 1000`");
      } else if (!header.emplace(key, &line).second) {
        line.fail(line.words[0] + " is given twice", "keep one");
      }
    }
    const auto check = [&](const std::string& noun, std::size_t found) {
      const WordLine* line = header[noun + 's'];
      if (line == nullptr && found > 0) nodes.fail(fmt::format("the header does not count the {}s", noun), "add that");
      if (line != nullptr) check_listed(*line, line->integer(1, line->words[0], 0, INT32_MAX), found, noun);
    };
    check("connection", flows.size());
    check("trigger", triggers_.size());
    check("failure", fabric_.failures.size());
    if (flows.empty()) nodes.fail("the matrix has no connections", "add one, such as `1->0 start 0 size 1000`");
    for (const WordLine* line : flows) read_connection(*line);
    write_table();
    return matrix_;
  }

 private:
  void read_trigger(const WordLine& line) {
    const Attributes words(line, 1, {"id", "count"}, {"oneshot", "multishot", "barrier"});
    if (int{words.has("oneshot")} + int{words.has("multishot")} + int{words.has("barrier")} != 1) {
      line.fail("a trigger has one type", "write oneshot, multishot or barrier");
    }
    const Trigger trigger{words.has("barrier") ? words.integer("count", 1) : 1, words.has("multishot")};
    if (!triggers_.emplace(words.integer("id", 1), trigger).second)
      line.fail("two triggers have this id", "change one");
  }

  void read_failure(const WordLine& line) {
    const Attributes words(line, 1, {"switch_type", "switch_id", "link_id"}, {});
    if (lower(line.word(words.at("switch_type"), "switch_type")) != "agg" || fabric_.cores == 0 ||
        fabric_.tiers.back().bundle != 1) {
      line.fail("only a single link from an AGG switch to a core can fail",
                "remove the line, and use topology.down in the imported scenario");
    }
    fabric_.failures.push_back({words.integer("switch_id", 0, fabric_.pods * fabric_.spines_per_pod - 1),
                                words.integer("link_id", 0, fabric_.cores / fabric_.spines_per_pod - 1)});
  }

  std::int64_t trigger_id(const WordLine& line, const Attributes& words, const std::string& name) const {
    const std::int64_t id = words.integer(name, 1);
    if (!triggers_.contains(id)) line.fail(fmt::format("there is no trigger {}", id), "add a `trigger` line for it");
    return id;
  }

  Bytes size_of(const WordLine& line, const Attributes& words) const {
    if (const Bytes size{words.integer("size", 0, limits::message_size.count)}; size > 0_B) return size;
    if (!endless_)
      line.fail("a flow of size 0 never ends, and the run has no end time", "add --assume end=MICROSECONDS");
    return *endless_;
  }

  void read_connection(const WordLine& line) {
    const Attributes words(
        line, 1, {"id", "start", "trigger", "size", "send_done_trigger", "recv_done_trigger", "prio"}, {"addon"});
    const std::size_t arrow = line.words[0].find("->");
    const WordLine ends{line.place, {line.words[0].substr(0, arrow), line.words[0].substr(arrow + 2)}};
    const std::int64_t from = ends.integer(0, "a flow's source", 0, fabric_.hosts - 1);
    const std::int64_t to = ends.integer(1, "a flow's destination", 0, fabric_.hosts - 1);
    if (from == to) line.fail(fmt::format("host {} would send to itself", to), "choose another host");
    if (words.has("id") && !flow_ids_.insert(words.integer("id", 0)).second) {
      line.fail("two flows have this id", "change one");
    }
    if (words.has("start") == words.has("trigger")) line.fail("a flow has `start` or `trigger`", "give one of them");
    const double latest = limits::time / std::max(start_unit_, Time{1});
    const double start = words.has("start") ? line.number(words.at("start"), "start", 0, latest) : 0;
    matrix_.has_starts |= start > 0;
    matrix_.has_receiver_triggers |= words.has("recv_done_trigger");

    std::set<std::int64_t> signalled;
    for (const char* name : {"send_done_trigger", "recv_done_trigger"}) {
      if (words.has(name)) signalled.insert(trigger_id(line, words, name));
    }
    std::vector<std::string> ids;
    for (const std::int64_t id : signalled) {
      ++triggers_[id].signals;
      ids.push_back(fmt::format("trigger{}", id));
    }
    const std::string cells =
        fmt::format("{},{},{},{}", from, to, size_of(line, words).count, microseconds(start_unit_.scaled(start)));
    connections_.push_back({&line, triggers_.empty() ? cells : cells + ',' + join(ids, " "),
                            words.has("trigger") ? trigger_id(line, words, "trigger") : 0});
  }

  // The flows that signal a trigger share its name as their id, and those that wait for it count their ends.
  void write_table() {
    std::string& text = matrix_.flow_table;
    text = triggers_.empty() ? "src,dst,bytes,start_us\n" : "src,dst,bytes,start_us,id,after,after_count\n";
    for (const Connection& flow : connections_) {
      text += flow.cells;
      if (flow.trigger == 0) {
        text += triggers_.empty() ? "\n" : ",,\n";
        continue;
      }
      Trigger& trigger = triggers_[flow.trigger];
      if (trigger.count > trigger.signals) {
        flow.line->fail(fmt::format("this flow can never start: it needs {} of trigger {}, which gets {}",
                                    counted(trigger.count, "signal"), flow.trigger, trigger.signals),
                        "add send_done_trigger to another flow");
      }
      text += fmt::format(",trigger{},{}\n", flow.trigger, trigger.count);
      if (trigger.is_multishot) ++trigger.count;
      matrix_.has_triggers = true;
    }
  }

  Time start_unit_;
  std::optional<Bytes> endless_;
  HtsimFabric& fabric_;
  HtsimMatrix matrix_;
  std::map<std::int64_t, Trigger> triggers_;
  std::set<std::int64_t> flow_ids_;
  std::vector<Connection> connections_;
};

}  // namespace

const WordLine& htsim_nodes_line(const WordFile& matrix) {
  for (const WordLine& line : matrix.lines) {
    if (lower(line.words[0]) == "nodes") return line;
  }
  matrix.lines[0].fail("the header has no `Nodes`", "start the file with it");
}

HtsimMatrix read_htsim_matrix(const WordFile& file, Time start_unit, std::optional<Bytes> endless,
                              HtsimFabric& fabric) {
  return MatrixReader(start_unit, endless, fabric).read(file);
}

}  // namespace nodrop
