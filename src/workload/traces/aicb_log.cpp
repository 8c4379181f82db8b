#include <fmt/core.h>

#include <algorithm>

#include "core/csv.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "workload/traces/aicb_workload.hpp"

namespace nodrop {
namespace {

// "CommType.all_reduce" gives "all_reduce".
std::string enumerator(const std::string& cell) { return lower(cell.substr(cell.rfind('.') + 1)); }

class LogReader {
 public:
  LogReader(std::string_view text, const std::string& path) : reader_(text, path), path_(path) {}

  AicbWorkload read() {
    read_header();
    while (next_row()) read_row();
    if (workload_.stages.empty()) throw InputError(here(), "the file lists no collective", "check that it is whole");
    lay_out_groups();
    return std::move(workload_);
  }

 private:
  Place here() const { return {path_, row_.line}; }

  bool next_row() {
    std::optional<CsvRow> row = reader_.next();
    if (row) row_ = std::move(*row);
    return row.has_value();
  }

  // Above the column names may stand "[rank0 ~ rank127]".
  void read_header() {
    workload_.header = {path_, 1};
    while (next_row()) {
      for (std::string& name : row_.cells) std::ranges::replace(name = plain_word(name), '-', '_');
      if (std::ranges::count(row_.cells, "comm_type") > 0) break;
      const std::string& title = row_.cells.front();
      if (!matches_pattern("[rank*~*rank*]", title)) continue;
      const auto rank_at = [&](std::size_t from) {
        const std::size_t first = std::min(title.find_first_of("0123456789", from), title.size());
        return aicb_number(title.substr(first, title.find_first_not_of("0123456789", first) - first), "a rank", 0,
                           limits::hosts, here());
      };
      workload_.header = here();
      workload_.ranks = std::max<std::int64_t>(rank_at(title.find('~')) - rank_at(0), 0) + 1;
    }
    header_ = row_.cells;
    while (!header_.empty() && header_.back().empty()) header_.pop_back();
    for (const char* name : {"comm_type", "comm_group", "comm_group_size", "msg_size"}) {
      if (std::ranges::count(header_, name) > 0) continue;
      throw InputError(here(), fmt::format("there is no column {}", name),
                       "AICB's CSV has comm_type, comm_group, comm_group_size and msg_size");
    }
  }

  // Empty for a column that the file lacks, and for Python's None.
  std::string cell(const char* name) const {
    const std::size_t column = std::ranges::find(header_, name) - header_.begin();
    return column == header_.size() || lower(row_.cells[column]) == "none" ? "" : row_.cells[column];
  }

  void read_row() {
    if (row_.cells.size() < header_.size()) {
      throw InputError(here(), fmt::format("the row has {} of {} cells", row_.cells.size(), header_.size()),
                       "check that the file is whole");
    }
    const std::string type = enumerator(cell("comm_type"));
    if (type == "epoch_end" || type == "comm_type") return;
    const std::optional<CollectiveOp> op = aicb_op(type);
    if (!op) return workload_.omissions.add("operation", "of the type " + in_quotes(type) + " left out", here());
    const bool has_count = std::ranges::count(header_, "count") > 0;
    const std::int64_t count = has_count ? aicb_number(cell("count"), "count", 0, limits::listed_flows, here()) : 1;
    const bool is_empty = op == CollectiveOp::barrier;
    if (matches_pattern("*.???", cell("msg_size"))) {
      throw InputError(here(), "msg_size " + in_quotes(cell("msg_size")) + " may have a thousands mark", "remove it");
    }
    const Bytes size{is_empty ? 0 : aicb_number(cell("msg_size"), "msg_size", 0, limits::message_size.count, here())};
    check_step_count(std::ssize(workload_.stages) + count, here());
    if (const std::optional<std::uint32_t> group = group_of_row(count)) {
      workload_.stages.insert(workload_.stages.end(), count,
                              {.op = op, .size = size, .group = *group, .line = row_.line});
    }
  }

  std::optional<std::uint32_t> group_of_row(std::int64_t count) {
    std::string label = enumerator(cell("comm_group"));
    if (label.ends_with("_group")) label.resize(label.size() - 6);
    const std::vector<std::string> known = {"tp", "dp", "pp", "ep", "ep_dp", "ep_tp", "all"};
    if (std::ranges::count(known, label) == 0) {
      workload_.omissions.add("collective", "in the group " + in_quotes(label) + " left out", here(), count);
      return std::nullopt;
    }
    const std::int64_t size = label == "all" && cell("comm_group_size").empty()
                                  ? 0
                                  : aicb_number(cell("comm_group_size"), "comm_group_size", 1, limits::hosts, here());
    std::vector<AicbGroup>& groups = workload_.groups;
    const auto found = std::ranges::find(groups, label, &AicbGroup::label);
    const auto index = static_cast<std::uint32_t>(found - groups.begin());
    if (found == groups.end()) groups.push_back({label, size, 1, here()});
    if (groups[index].size == size) return index;
    throw InputError(here(),
                     fmt::format("the {} group has {} ranks here, and {} on line {}", label, size, groups[index].size,
                                 groups[index].place.line),
                     "give it one size");
  }

  // Megatron's order: tensor, expert, data, pipeline.
  void lay_out_groups() {
    const auto size_of = [&](const char* label) {
      const auto found = std::ranges::find(workload_.groups, label, &AicbGroup::label);
      return found == workload_.groups.end() ? 1 : found->size;
    };
    const std::int64_t tp = size_of("tp");
    for (AicbGroup& group : workload_.groups) {
      if (group.label == "dp" || group.label == "ep") group.stride = tp;
      if (group.label == "ep_dp") group.stride = tp * size_of("ep");
      if (group.label == "pp")
        group.stride = workload_.ranks ? std::max<std::int64_t>(*workload_.ranks / group.size, 1) : tp * size_of("dp");
    }
  }

  CsvReader reader_;
  std::string path_;
  CsvRow row_{1, {}};
  std::vector<std::string> header_;
  AicbWorkload workload_;
};

}  // namespace

AicbWorkload read_aicb_log(std::string_view text, const std::string& path) { return LogReader(text, path).read(); }

}  // namespace nodrop
