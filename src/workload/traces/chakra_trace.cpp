#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "workload/traces/chakra_groups.hpp"
#include "workload/traces/chakra_pytorch.hpp"

// Chakra execution traces (MLCommons). Computation takes its recorded time; communication is simulated. As in
// ASTRA-sim, comm_size is one rank's input. Left out: remote memory.
namespace nodrop {
namespace {

std::optional<CollectiveOp> op_of(const ChakraNode& node) {
  using enum CollectiveOp;
  constexpr std::array ops = {allreduce, reduce,   allgather,      gather,         scatter,
                              broadcast, alltoall, reduce_scatter, reduce_scatter, barrier};
  if (!node.comm_type || *node.comm_type < 0 || *node.comm_type >= std::ssize(ops)) return std::nullopt;
  return ops[*node.comm_type];
}

// "3,664 nodes on ranks 0-2, 120 on rank 3".
std::string nodes_by_rank(const std::vector<std::int64_t>& counts) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < counts.size(); first = ++last) {
    while (last + 1 < counts.size() && counts[last + 1] == counts[first]) ++last;
    runs.push_back(fmt::format(
        "{} {}", runs.empty() ? counted(counts[first], "node") : with_commas(counts[first]),
        first == last ? fmt::format("for rank {}", first) : fmt::format("for each of ranks {}-{}", first, last)));
  }
  return abridged(runs, 32);
}

// Turns the nodes of each rank into steps.
class ChakraReader {
 public:
  ChakraReader(std::int64_t ranks, ServerSettings server, std::vector<std::int64_t> dims)
      : ranks_(ranks), server_(std::move(server)), groups_(ranks, std::move(dims), omissions_) {}

  void add_rank(const std::string& path, std::vector<ChakraNode> nodes) {
    place_ = {path};
    check_step_count(steps_ += std::ssize(nodes), place_);
    node_counts_.push_back(std::ssize(nodes));
    streams_.clear();
    is_recorded_ = is_recorded(nodes);
    put_in_program_order(nodes, is_recorded_);
    if (is_recorded_) note_waits(complete_recording(nodes));
    RankGraph& graph = groups_.add_rank(path, declared_groups(nodes));
    std::unordered_map<std::uint64_t, std::pair<std::uint32_t, std::uint32_t>> steps;  // a node's first and last
    for (const ChakraNode& node : nodes) {
      const std::uint32_t first = graph.block.steps.size();
      add_steps(node, graph.block);
      graph.names.resize(graph.block.steps.size(), fmt::format("node {}", node.id));
      if (!steps.try_emplace(node.id, first, graph.names.size() - 1).second) refuse(node, "is listed twice");
    }
    for (const ChakraNode& node : nodes) {
      const auto depend = [&](std::uint64_t id) {
        if (!steps.contains(id)) refuse(node, fmt::format("depends on node {}, which the file lacks", id));
        graph.block.after_end(steps.at(node.id).first, steps.at(id).second);
      };
      std::ranges::for_each(node.data_dependencies, depend);
      // In a trace that PyTorch recorded, a control dependency is the caller, which ends after what it calls.
      if (!is_recorded_) std::ranges::for_each(node.control_dependencies, depend);
    }
  }

  const ChakraGroups& groups() const { return groups_; }

  void finish(GraphJob& job, const CollectiveOptions& options, const std::string& path) {
    const auto note = [&](const char* rule, const std::string& message) {
      job.findings.push_back({Severity::note, rule, message, {path}});
    };
    note("trace-read", "read " + nodes_by_rank(node_counts_));
    if (inferred_waits_ > 0) {
      note("assumed",
           fmt::format("the trace does not say what waits for {}, so the first kernel that uses the result does",
                       counted(inferred_waits_, "collective or receive", "collectives or receives")));
    }
    if (timed_by_flops_ > 0) {
      note("assumed",
           fmt::format("{} timed by FLOP count, on [server]'s GPU: at {:.0f} TFLOP/s, or at the speed of its memory",
                       counted(timed_by_flops_, "node is", "nodes are"),
                       server_.gpu_tflops * server_.gpu_efficiency.value));
    }
    groups_.finish(job, options);
    job.record(omissions_);
  }

 private:
  [[noreturn]] void refuse(const ChakraNode& node, const std::string& problem) const {
    throw InputError(place_, fmt::format("node {} {}", node.id, problem), "check that the trace is whole");
  }

  void note_waits(const InferredWaits& waits) {
    inferred_waits_ += waits.awaited;
    if (waits.unawaited == 0) return;
    omissions_.add("node",
                   "whose communication overlaps all that follows, since no dependency or tensor shows what waits for "
                   "it: a slow network may cost too little",
                   place_, waits.unawaited);
  }

  void add_steps(const ChakraNode& node, Block& block) {
    if (node.messages.empty() || node.comm_dst || node.comm_src) {
      block.add(step_of(node));
      return;
    }
    std::uint32_t before = no_id;
    for (const ChakraMessage& message : node.messages) before = block.add_after(before, without_peer(node, message));
  }

  Step step_of(const ChakraNode& node) {
    switch (node.type) {
      case ChakraNode::metadata: return Step::join();
      case ChakraNode::compute: return node.duration_us == 0 && node.num_ops ? roofline(node) : computation(node);
      case ChakraNode::memory_load:
      case ChakraNode::memory_store: return in_recorded_time(node, "for memory");
      case ChakraNode::send:
      case ChakraNode::receive:
      case ChakraNode::collective:
        // PyTorch's call on the CPU only launches the kernel, which is a node of its own.
        if (node.on_cpu() && (is_recorded_ || !node.comm_size)) return computation(node);
        return node.type == ChakraNode::collective ? collective(node) : message(node);
      default: return in_recorded_time(node, fmt::format("of type {}", node.type));
    }
  }

  std::uint32_t stream_of(const ChakraNode& node) {
    return streams_.emplace(std::pair(node.on_cpu(), node.lane()), streams_.size()).first->second;
  }

  Step computation(const ChakraNode& node) {
    if (node.duration_us > static_cast<std::uint64_t>(limits::time.count / (1_us).count))
      refuse(node, "lasts too long");
    return Step::compute(static_cast<std::int64_t>(node.duration_us) * 1_us, stream_of(node));
  }

  // As in ASTRA-sim: the longer of the arithmetic and the reading of the tensors.
  Step roofline(const ChakraNode& node) {
    const auto amount = [](std::optional<std::int64_t> count) {
      return static_cast<double>(static_cast<std::uint64_t>(count.value_or(0)));
    };
    const double picoseconds =
        std::max(amount(node.num_ops) / (server_.gpu_tflops * server_.gpu_efficiency.value),
                 amount(node.tensor_size) * 8e12 / static_cast<double>(server_.gpu_memory_speed.count));
    if (picoseconds > static_cast<double>(limits::time.count)) refuse(node, "lasts too long");
    timed_by_flops_ += picoseconds > 0 ? 1 : 0;
    return Step::compute({static_cast<std::int64_t>(picoseconds)}, stream_of(node));
  }

  Step in_recorded_time(const ChakraNode& node, const std::string& which) {
    omissions_.add("node", which + ", given only the recorded duration", place_);
    return computation(node);
  }

  Bytes size_of(const ChakraNode& node, std::optional<std::int64_t> bytes) const {
    const Bytes size{bytes.value_or(0)};
    if (size < 0_B || size > limits::message_size) refuse(node, fmt::format("has comm_size {}", size.count));
    return size;
  }

  Step without_peer(const ChakraNode& node, ChakraMessage message) {
    if (!message.size) message.size = node.comm_size;
    if (message.sends && !message.size) return in_recorded_time(node, "for a message without a size");
    groups_.add_open_message(node.pg_name, message.place_in_group, computation(node));
    return message.sends ? Step::send(0, size_of(node, message.size)) : Step::receive(0);
  }

  Step message(const ChakraNode& node) {
    const bool sends = node.type == ChakraNode::send;
    const std::optional<std::int64_t> peer = sends ? node.comm_dst : node.comm_src;
    if (!peer || (sends && !node.comm_size)) return without_peer(node, {sends});
    if (*peer < 0 || *peer >= ranks_) {
      throw InputError(place_,
                       fmt::format("node {} {} rank {}, which is missing: the trace has {}", node.id,
                                   sends ? "sends to" : "receives from", *peer, counted(ranks_, "rank")),
                       "put every rank's file in this folder");
    }
    groups_.add_message();
    const std::uint32_t tag = tags_.of(node.comm_tag.value_or(0));
    return sends ? Step::send(*peer, size_of(node, node.comm_size), tag) : Step::receive(*peer, tag);
  }

  Step collective(const ChakraNode& node) {
    const std::optional<CollectiveOp> op = op_of(node);
    if (!op || (!node.comm_size && op != CollectiveOp::barrier)) {
      return in_recorded_time(node, "for a collective without a known type or a size");
    }
    return Step::collective(groups_.add_call(node.pg_name, node.involved_dim), *op,
                            op == CollectiveOp::barrier ? 0_B : size_of(node, node.comm_size));
  }

  std::int64_t ranks_;
  ServerSettings server_;
  Omissions omissions_;
  ChakraGroups groups_;
  MessageTags tags_;
  std::vector<std::int64_t> node_counts_;  // by rank
  std::int64_t steps_ = 0, inferred_waits_ = 0, timed_by_flops_ = 0;

  // Of the rank being read.
  Place place_;
  bool is_recorded_ = false;
  std::map<std::pair<bool, std::int64_t>, std::uint32_t> streams_;
};

bool is_json_trace(const TraceFile& file) {
  const std::string_view text = trim(file.head);
  return text.starts_with('{') && trim(text.substr(1)).starts_with('"');
}

struct ChakraKeys {
  ReplayKeys replay;
  bool replicate = false;
  Value dims;
  CollectiveOptions options;

  void declare(Parameters& p) {
    replay.declare(p);
    p.add("replicate", replicate, "Every rank runs this one file, as in plain data parallelism.");
    p.add("dims", dims, "What `involved_dim` refers to, as ASTRA-sim's `logical-dims`: [8, 2] is two rows of 8 ranks.")
        .by_default("the GPUs of a server, and the servers");
    options.declare(p);
  }

  std::vector<std::int64_t> read_dims(const TrafficContext& context, std::int64_t ranks) const {
    const std::int64_t gpus = context.fabric.gpus_per_server;
    if (dims.is_null()) {
      return gpus > 1 && ranks % gpus == 0 ? std::vector{gpus, ranks / gpus} : std::vector<std::int64_t>{};
    }
    std::string text = dims.text();
    std::ranges::replace_if(
        text, [](char c) { return std::string_view("[],x\"").find(c) != std::string_view::npos; }, ' ');
    std::vector<std::int64_t> sizes;
    std::int64_t product = 1;
    for (const std::string_view word : split_words(text)) {
      sizes.push_back(std::clamp<std::int64_t>(parse_integer(word).value_or(0), 0, ranks + 1));
      product = std::min(product * sizes.back(), ranks + 1);
    }
    if (product == ranks) return sizes;
    throw InputError(dims.place,
                     fmt::format("dims = {} does not multiply to {}", printable(dims.text()), counted(ranks, "rank")),
                     "write a list of whole numbers, such as [8, 2]");
  }

  std::unique_ptr<Traffic> build(const TraceFile& file, const TrafficContext& context) const {
    if (is_json_trace(file)) {
      throw InputError({file.path}, "this is JSON, and a Chakra trace is replayed from its protobuf files",
                       "give the .et file that it was made from; for PyTorch's own JSON, run chakra_trace_link and "
                       "chakra_converter first");
    }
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

    ChakraReader reader(ranks, read_server(context.scenario), read_dims(context, ranks));
    for (const std::string& path : paths) {
      if (file_name(path) == file_name(file.path)) {
        reader.add_rank(path, given);
        continue;
      }
      const std::string bytes = read_bytes(path, file.named_at);
      reader.add_rank(path, read_chakra_nodes(bytes, path));
    }
    // Ranks that do the same can share their steps, unless they do it in different groups.
    for (std::int64_t rank = 1; replicate && reader.groups().uses_dims() && rank < ranks; ++rank) {
      reader.add_rank(file.path, given);
    }
    // No file says how many ranks there were, and a collective over too few would give a wrong answer silently.
    if (ranks < offered && (reader.groups().has_collectives() || !replay.ranks.is_null())) {
      throw missing(ranks, fmt::format(", or name {} in `ranks`{}", counted(ranks, "host"),
                                       ranks == 1 ? ", or set replicate = true" : ""));
    }
    if (replicate && !reader.groups().can_be_replicated()) {
      throw InputError(context.table["replicate"].place,
                       "the trace has sends, receives or several process groups, so its ranks differ",
                       "remove replicate, and give every rank's file");
    }
    auto job = std::make_unique<GraphJob>(context, replay.hosts_for(context, ranks, {file.path}), replay.repeat);
    reader.finish(*job, options, file.path);
    if (dims.is_null() && reader.groups().uses_dims()) {
      job->findings.push_back({Severity::note,
                               "assumed",
                               "involved_dim is taken to refer to the GPUs of a server, and then to the servers",
                               {file.path},
                               "set `dims` if the trace was made for other dimensions"});
    }
    return job;
  }
};

}  // namespace

TraceFormat chakra_trace() { return trace_format<ChakraKeys>("chakra", {".et"}, is_json_trace); }

}  // namespace nodrop
