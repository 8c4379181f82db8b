#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "workload/traces/aicb_workload.hpp"

// The order of the passes, and the recomputation from checkpoints, are those of SimAI's workload layer.
namespace nodrop {
namespace {

using Words = std::vector<std::string_view>;

enum GroupIndex : std::uint32_t { tensor, data, expert, expert_data };

struct Layer {
  AicbStage forward, input_gradient, weight_gradient;
};

class LayerReader {
 public:
  LayerReader(std::string_view text, std::string path) : lines_(split_lines(text)), path_(std::move(path)) {}

  AicbWorkload read() {
    read_header(next_line());
    const Words count = next_line();
    if (count.size() != 1) {
      throw InputError(here(), "the number of layers is missing", "put it alone on the line after the policy");
    }
    const std::int64_t promised = aicb_number(count[0], "the number of layers", 1, limits::listed_flows / 4, here());
    for (Words words = next_line(); !words.empty(); words = next_line()) {
      if (std::ssize(layers_) == promised) {
        throw InputError(here(), fmt::format("the file goes on after its {}", counted(promised, "layer")),
                         "correct the number on the second line");
      }
      read_layer(words);
    }
    if (std::ssize(layers_) < promised) {
      throw InputError(here(), fmt::format("the file ends after {} of its {} layers", layers_.size(), promised),
                       "check that the file is whole");
    }
    order_stages();
    return std::move(workload_);
  }

 private:
  Place here() const { return {path_, std::max(line_, 1)}; }

  Words next_line() {
    while (line_ < std::ssize(lines_)) {
      Words words = split_words(lines_[line_++]);
      if (!words.empty() && !words[0].starts_with('#')) return words;
    }
    return {};
  }

  void read_header(const Words& words) {
    workload_.header = here();
    policy_ = words.empty() ? "" : lower(words[0]);
    if (policy_ != "micro" && policy_ != "data" && policy_ != "model" && !policy_.starts_with("hybrid_transformer")) {
      throw InputError(here(), "this is no AICB workload: it starts with " + in_quotes(words.empty() ? "" : words[0]),
                       "start with MICRO, DATA, MODEL, HYBRID_TRANSFORMER or HYBRID_TRANSFORMER_FWD_IN_BCKWD");
    }
    std::int64_t tp = 1, ep = 1, micro_batches = 1, pipeline_bytes = 0;
    for (std::size_t at = 1; at < words.size();) {
      const std::string_view written = words[at++];
      const std::string key = lower(written.substr(0, written.find(':')));
      std::string_view attached = written.substr(std::min(key.size() + 1, written.size()));  // as in "ep:2"
      const auto value = [&](std::int64_t least, std::int64_t most) {
        const std::string_view text = !attached.empty()   ? std::exchange(attached, {})
                                      : at < words.size() ? words[at++]
                                                          : "";
        return aicb_number(text, key.c_str(), least, most, here());
      };
      if (key == "checkpoints" || key == "checkpoint_initiates") {
        std::set<std::int64_t>& layers = key == "checkpoints" ? checkpoints_ : recomputing_;
        for (std::int64_t left = value(0, limits::listed_flows); left > 0; --left) layers.insert(value(0, INT32_MAX));
      } else if (key == "model_parallel_npu_group") {
        tp = value(1, limits::hosts);
      } else if (key == "ep") {
        ep = value(1, limits::hosts);
      } else if (key == "pp") {
        workload_.pipeline_stages = value(1, limits::hosts);
      } else if (key == "all_gpus") {
        workload_.ranks = value(1, limits::hosts);
      } else if (key == "ga") {
        micro_batches = value(1, INT32_MAX);
      } else if (key == "vpp") {
        value(1, INT32_MAX);  // the layers are listed in full, so their number in a stage adds nothing
      } else if (key == "pp_comm") {
        pipeline_bytes = value(0, limits::message_size.count);
      } else {
        workload_.omissions.add("header key", in_quotes(key) + " ignored", here());
        if (attached.empty() && at < words.size() && parse_number(words[at])) ++at;
      }
    }
    workload_.groups = {{"tp", policy_ == "model" ? 0 : tp, 1, here()},
                        {"dp", 0, tp, here()},
                        {"ep", ep, tp, here()},
                        {"dp", 0, tp * ep, here()}};
    if (workload_.pipeline_stages == 1) return;
    workload_.omissions.add(
        "pipeline transfer",
        fmt::format("of {} bytes left out on each rank, and so is the pipeline's bubble: the stages run side by side",
                    pipeline_bytes),
        here(), 2 * micro_batches);
  }

  void read_layer(const Words& words) {
    if (words.size() != 12) {
      throw InputError(here(), fmt::format("a layer has 12 fields, and this has {}", words.size()),
                       "give a name, -1, three times a time, a collective and a size, and the update time");
    }
    layers_.push_back({read_stage(words, 2, tensor), read_stage(words, 5, tensor), read_stage(words, 8, data)});
    layers_.back().weight_gradient.background = true;
    workload_.update = std::min(workload_.update + read_time(words[11]), limits::time);
  }

  Time read_time(std::string_view word) const {
    return aicb_number(word, "a time in nanoseconds", 0, limits::time.count / (1_ns).count, here()) * 1_ns;
  }

  AicbStage read_stage(const Words& words, std::size_t first, GroupIndex usual) {
    AicbStage stage{.compute = read_time(words[first]),
                    .size = {aicb_number(words[first + 2], "a size", 0, limits::message_size.count, here())},
                    .group = usual,
                    .line = line_};
    std::string name = lower(words[first + 1]);
    if (name == "none") return stage;
    if (name.ends_with("_ep")) stage.group = name.ends_with("_dp_ep") ? expert_data : expert;
    name.resize(name.size() - (stage.group == expert_data ? 6 : stage.group == expert ? 3 : 0));
    stage.op = aicb_op(name);
    if (parse_number(name)) throw InputError(here(), in_quotes(name) + " is no collective", "write NONE for none");
    if (!stage.op)
      workload_.omissions.add("collective", "of the type " + in_quotes(words[first + 1]) + " left out", here());
    return stage;
  }

  void order_stages() {
    std::vector<AicbStage>& stages = workload_.stages;
    if (policy_ == "micro") {
      for (const Layer& layer : layers_)
        stages.insert(stages.end(), {layer.forward, layer.input_gradient, layer.weight_gradient});
      return;
    }
    for (const std::int64_t index : recomputing_) {
      if (index < std::ssize(layers_) && checkpoints_.upper_bound(index) != checkpoints_.begin()) continue;
      throw InputError(workload_.header, fmt::format("layer {} has no checkpoint to recompute from", index),
                       "correct checkpoints or checkpoint_initiates");
    }
    for (const Layer& layer : layers_) stages.push_back(layer.forward);
    for (std::int64_t index = std::ssize(layers_) - 1; index >= 0; --index) {
      const std::int64_t from = recomputing_.contains(index) ? *std::prev(checkpoints_.upper_bound(index)) : index;
      for (std::int64_t again = from; again < index; ++again) stages.push_back(layers_[again].forward);
      stages.insert(stages.end(), {layers_[index].input_gradient, layers_[index].weight_gradient});
      check_step_count(std::ssize(stages), workload_.header);
    }
  }

  Words lines_;
  std::string path_;
  int line_ = 0;
  std::string policy_;
  std::set<std::int64_t> checkpoints_, recomputing_;
  std::vector<Layer> layers_;
  AicbWorkload workload_;
};

}  // namespace

AicbWorkload read_aicb_layers(std::string_view text, const std::string& path) { return LayerReader(text, path).read(); }

}  // namespace nodrop
