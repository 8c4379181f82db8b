#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "workload/traces/chakra_file.hpp"
#include "workload/traces/replay.hpp"

// Chakra execution traces (MLCommons). Computation takes its recorded time; communication is simulated. As in
// ASTRA-sim, comm_size is one rank's input. Left out: memory, and time from FLOP counts.
namespace nodrop {
namespace {

std::optional<CollectiveOp> op_of(const ChakraNode& node) {
  using enum CollectiveOp;
  constexpr std::array ops = {allreduce, reduce,   allgather,      gather,         scatter,
                              broadcast, alltoall, reduce_scatter, reduce_scatter, barrier};
  if (!node.comm_type || *node.comm_type < 0 || *node.comm_type >= std::ssize(ops)) return std::nullopt;
  return ops[*node.comm_type];
}

// Turns the nodes of each rank into steps, and then makes the process groups from the ranks that name them.
class ChakraReader {
 public:
  explicit ChakraReader(std::int64_t ranks) : ranks_(ranks) {}

  void add_rank(const std::string& path, const std::vector<ChakraNode>& nodes) {
    place_ = {path};
    paths_.push_back(path);
    check_step_count(steps_ += std::ssize(nodes), place_);
    streams_.clear();
    is_recorded_ = std::ranges::any_of(nodes, [](const ChakraNode& node) { return node.rf_id.has_value(); });
    RankGraph& graph = *graphs_.emplace_back(std::make_shared<RankGraph>());
    std::unordered_map<std::uint64_t, std::uint32_t> steps;
    for (const ChakraNode& node : nodes) {
      if (!steps.emplace(node.id, steps.size()).second) refuse(node, "is listed twice");
      graph.block.add(step_of(node));
      graph.names.push_back(fmt::format("node {}", node.id));
    }
    for (const ChakraNode& node : nodes) {
      const auto depend = [&](std::uint64_t id) {
        if (!steps.contains(id)) refuse(node, fmt::format("depends on node {}, which the file lacks", id));
        graph.block.after_end(steps.at(node.id), steps.at(id));
      };
      std::ranges::for_each(node.data_dependencies, depend);
      // In a trace that PyTorch recorded, a control dependency is the caller, which ends after what it calls.
      if (!is_recorded_) std::ranges::for_each(node.control_dependencies, depend);
    }
  }

  bool has_collectives() const { return !groups_.empty(); }
  bool can_be_replicated() const { return groups_.size() <= 1 && !has_messages_; }

  // With fewer graphs than ranks, all ranks share the first.
  void finish(GraphJob& job, const CollectiveOptions& options) {
    for (Group& group : groups_) {
      const std::int64_t members = std::ssize(graphs_) < ranks_ ? ranks_ : std::ssize(group.members);
      std::vector<Rank> ranks;
      for (const auto& [rank, calls] : group.members) ranks.push_back(rank);
      // Without a name the group is the world, and a rank that never calls keeps the others waiting.
      if (group.name.empty() || members == ranks_) {
        ranks.clear();
        for (const Rank rank : IdRange{0, job.rank_count()}) ranks.push_back(rank);
      }
      align_calls(group, std::ssize(ranks));
      job.add_group(ranks, options);
    }
    job.graphs.assign(graphs_.begin(), graphs_.end());
    job.graphs.resize(ranks_, graphs_.front());
    job.record(omissions_);
    if (has_messages_) job.warn_of_unreceived(paths_.front());
  }

 private:
  struct Group {
    std::string name;
    std::map<Rank, std::vector<std::uint32_t>> members;  // with the steps at which each calls
  };

  [[noreturn]] void refuse(const ChakraNode& node, const std::string& problem) const {
    throw InputError(place_, fmt::format("node {} {}", node.id, problem), "check that the trace is whole");
  }

  Step step_of(const ChakraNode& node) {
    const bool on_cpu = node.is_cpu_op.value_or(0) != 0;
    switch (node.type) {
      case ChakraNode::metadata: return Step::join();
      case ChakraNode::compute:
        if (node.duration_us > 0 || node.num_ops.value_or(0) == 0) return computation(node);
        return in_recorded_time(node, "with a FLOP count but no duration");
      case ChakraNode::memory_load:
      case ChakraNode::memory_store: return in_recorded_time(node, "for memory");
      case ChakraNode::send:
      case ChakraNode::receive:
      case ChakraNode::collective:
        // PyTorch's call on the CPU only launches the kernel, which is a node of its own.
        if (on_cpu && (is_recorded_ || !node.comm_size))
          return in_recorded_time(node, "that launch communication", Severity::note);
        return node.type == ChakraNode::collective ? collective(node) : message(node);
      default: return in_recorded_time(node, fmt::format("of type {}", node.type));
    }
  }

  std::uint32_t stream_of(const ChakraNode& node) {
    const std::pair key(node.is_cpu_op.value_or(0) != 0, node.stream.value_or(node.tid.value_or(0)));
    return streams_.emplace(key, streams_.size()).first->second;
  }

  Step computation(const ChakraNode& node) {
    if (node.duration_us > static_cast<std::uint64_t>(limits::time.count / (1_us).count))
      refuse(node, "lasts too long");
    return Step::compute(static_cast<std::int64_t>(node.duration_us) * 1_us, stream_of(node));
  }

  Step in_recorded_time(const ChakraNode& node, const std::string& which, Severity severity = Severity::warning) {
    omissions_.add("node", which + ", given only the recorded duration", place_, 1, severity);
    return computation(node);
  }

  Bytes size_of(const ChakraNode& node) const {
    const Bytes size{node.comm_size.value_or(0)};
    if (size < 0_B || size > limits::message_size) refuse(node, fmt::format("has comm_size {}", size.count));
    return size;
  }

  Step message(const ChakraNode& node) {
    const bool sends = node.type == ChakraNode::send;
    const std::optional<std::int64_t> peer = sends ? node.comm_dst : node.comm_src;
    if (!peer || (sends && !node.comm_size)) return in_recorded_time(node, "for a message without a peer or a size");
    if (*peer < 0 || *peer >= ranks_) {
      throw InputError(place_,
                       fmt::format("node {} {} rank {}, which is missing: the trace has {}", node.id,
                                   sends ? "sends to" : "receives from", *peer, counted(ranks_, "rank")),
                       "put every rank's file in this folder");
    }
    has_messages_ = true;
    const std::int64_t tag = node.comm_tag.value_or(0);
    const std::uint32_t kept =
        tag >= 0 && tag <= INT32_MAX ? tag : odd_tags_.emplace(tag, 0x80000000 + odd_tags_.size()).first->second;
    return sends ? Step::send(*peer, size_of(node), kept) : Step::receive(*peer, kept);
  }

  Step collective(const ChakraNode& node) {
    const std::optional<CollectiveOp> op = op_of(node);
    if (!op || (!node.comm_size && op != CollectiveOp::barrier)) {
      return in_recorded_time(node, "for a collective without a known type or a size");
    }
    const auto [found, is_new] = group_ids_.emplace(node.pg_name, groups_.size());
    if (is_new) groups_.push_back({node.pg_name});
    groups_[found->second].members[graphs_.size() - 1].push_back(graphs_.back()->block.steps.size());
    Step step = Step::collective(found->second, *op, op == CollectiveOp::barrier ? 0_B : size_of(node));
    if (is_recorded_) step.stream = stream_of(node);
    return step;
  }

  // The nth calls of all members become one operation: the same kind, on the whole array of the largest.
  void align_calls(const Group& group, std::int64_t members) {
    struct Call {
      Step step;
      Rank rank;
      bool is_uneven = false;
    };
    std::vector<Call> calls;
    for (const auto& [rank, steps] : group.members) {
      for (std::size_t n = 0; n < steps.size(); ++n) {
        const Step& step = graphs_[rank]->block.steps[steps[n]];
        if (n == calls.size()) calls.push_back({step, rank});
        if (step.op != calls[n].step.op) {
          const std::vector<std::string> names = collective_op_names();
          throw InputError(
              {paths_[rank]},
              fmt::format("{} is {}, where rank {} calls {}", graphs_[rank]->names[steps[n]],
                          names[static_cast<int>(step.op)], calls[n].rank, names[static_cast<int>(calls[n].step.op)]),
              "all ranks of a group must list its collectives in one order");
        }
        calls[n].is_uneven = calls[n].is_uneven || step.size != calls[n].step.size;
        calls[n].step.size = std::max(calls[n].step.size, step.size);
      }
    }
    for (Call& call : calls) {
      const Place place{paths_[call.rank]};
      if (call.is_uneven) omissions_.add("collective", "with uneven sizes, run with the largest", place);
      if (members == 1)
        omissions_.add("collective", "in a group of one rank, with nothing to send", place, 1, Severity::note);
      if (call.step.op != CollectiveOp::allgather && call.step.op != CollectiveOp::gather) continue;
      if (call.step.size > limits::message_size / members) throw InputError(place, "a collective gathers too much");
      call.step.size = members * call.step.size;
    }
    for (const auto& [rank, steps] : group.members) {
      for (std::size_t n = 0; n < steps.size(); ++n) graphs_[rank]->block.steps[steps[n]].size = calls[n].step.size;
    }
  }

  std::int64_t ranks_;
  std::vector<std::shared_ptr<RankGraph>> graphs_;
  std::vector<std::string> paths_;
  std::vector<Group> groups_;
  std::map<std::string, std::uint32_t> group_ids_;
  std::map<std::int64_t, std::uint32_t> odd_tags_;  // stand-ins for those that do not fit in a step
  std::int64_t steps_ = 0;
  bool has_messages_ = false;
  Omissions omissions_;

  // Of the rank being read.
  Place place_;
  bool is_recorded_ = false;
  std::map<std::pair<bool, std::int64_t>, std::uint32_t> streams_;
};

struct ChakraKeys {
  ReplayKeys replay;
  bool replicate = false;
  CollectiveOptions options;

  void declare(Parameters& p) {
    replay.declare(p);
    p.add("replicate", replicate, "Every rank runs this one file, as in plain data parallelism.");
    options.declare(p);
  }

  std::unique_ptr<Traffic> build(const TraceFile& file, const TrafficContext& context) const {
    const std::vector<ChakraNode> given = read_chakra_nodes(file.bytes, file.path);
    const std::vector<std::string> paths = replicate ? std::vector{file.path} : chakra_rank_files(file.path);
    const std::int64_t offered = std::ssize(replay.available(context)), ranks = replicate ? offered : std::ssize(paths);
    const auto missing = [&](std::int64_t rank, const std::string& fix) {
      return InputError(
          file.named_at,
          fmt::format("rank {} is missing: it has no file beside {}", rank, in_quotes(file_name(file.path))),
          "add its file" + fix);
    };
    const auto gap = std::ranges::find(paths, "");
    if (gap != paths.end()) throw missing(gap - paths.begin(), "");

    ChakraReader reader(ranks);
    for (const std::string& path : paths) {
      const bool is_given = file_name(path) == file_name(file.path);
      reader.add_rank(path, is_given ? given : read_chakra_nodes(read_bytes(path, file.named_at), path));
    }
    // No file says how many ranks there were, and a collective over too few would give a wrong answer silently.
    if (ranks < offered && (reader.has_collectives() || !replay.ranks.is_null())) {
      throw missing(ranks, fmt::format(", or name {} in `ranks`{}", counted(ranks, "host"),
                                       ranks == 1 ? ", or set replicate = true" : ""));
    }
    if (replicate && !reader.can_be_replicated()) {
      throw InputError(context.table["replicate"].place,
                       "the trace has sends, receives or several process groups, so its ranks differ",
                       "remove replicate, and give every rank's file");
    }
    auto job = std::make_unique<GraphJob>(context, replay.hosts_for(context, ranks, {file.path}), replay.repeat);
    reader.finish(*job, options);
    return job;
  }
};

}  // namespace

TraceFormat chakra_trace() { return trace_format<ChakraKeys>("chakra", {".et"}); }

}  // namespace nodrop
