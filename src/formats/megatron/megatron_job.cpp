#include "formats/megatron/megatron_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace nodrop {
namespace {

std::int64_t positive(const MegatronArguments& flags, std::initializer_list<const char*> names,
                      std::optional<std::int64_t> otherwise = std::nullopt) {
  const std::int64_t value = flags.count(names).value_or(otherwise.value_or(0));
  if (value == 0) flags.refuse(*names.begin(), fmt::format("the job needs --{}, above 0", *names.begin()), "add it");
  return value;
}

// Patterns such as [0]*3+[1]*58 and Et*3|(tt|)*29,m|L, written out.
std::string written_out(const MegatronArguments& flags, const char* name) {
  constexpr std::size_t longest = 100'000;
  const std::vector<std::string> words = flags.words(name);
  std::string text = flags.word(name);
  for (std::size_t next = 1;
       next < words.size() && (text.ends_with(',') || text.ends_with('+') || words[next].starts_with('+')); ++next)
    text += words[next];
  std::string result;
  std::vector<std::size_t> opened;
  std::size_t last = 0;  // where the item starts that a * would repeat
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '(' || letter == '[') {
      opened.push_back(result.size());
    } else if ((letter == ')' || letter == ']') && !opened.empty()) {
      last = opened.back();
      opened.pop_back();
    } else if (letter == '*') {
      const std::size_t end = std::min(text.find_first_not_of("0123456789", at + 1), text.size());
      const std::string item = result.substr(last);
      const std::int64_t times = parse_integer(text.substr(at + 1, end - at - 1)).value_or(-1);
      if (times < 0 || times > 10'000 || last + times * item.size() > longest)
        flags.refuse(name, fmt::format("--{} repeats its items wrongly or too often", name), "correct it");
      result.resize(last);
      for (std::int64_t done = 0; done < times; ++done) result += item;
      at = end - 1;
    } else if (letter != '+' && letter != ',') {
      last = result.size();
      result += letter;
    }
  }
  return result;
}

std::int64_t vocabulary_of(const MegatronArguments& flags, std::vector<Finding>& findings) {
  if (const std::optional<std::int64_t> given = flags.count({"padded-vocab-size", "vocab-size"})) return *given;
  const std::string tokenizer = lower(join(flags.words("tokenizer-type"), " "));
  if (tokenizer.starts_with("gpt2") || flags.has("merge-file")) return 50'257;
  if (tokenizer.starts_with("llama2")) return 32'000;
  findings.push_back({Severity::warning,
                      "assumed",
                      "The vocabulary is the tokenizer's, and was taken to be Llama 3's 128,256.",
                      {},
                      "add --assume vocabulary=N"});
  return 128'256;
}

void read_expert_layers(const MegatronArguments& flags, Value& job) {
  if (const std::optional<std::int64_t> every = parse_integer(flags.word("moe-layer-freq"));
      every || !flags.has("moe-layer-freq")) {
    if (every > 1) job.set("expert_every", *every);
    return;
  }
  const std::string pattern = written_out(flags, "moe-layer-freq");
  const std::int64_t routed = std::ranges::count(pattern, '1');
  if (std::ssize(pattern) != job["layers"].integer() || routed == 0)
    flags.refuse("moe-layer-freq", "--moe-layer-freq does not have a 0 or a 1 for each layer",
                 "correct it, or put it in quotes");
  const std::int64_t dense = static_cast<std::int64_t>(pattern.find('1'));
  if (dense + routed < std::ssize(pattern) && std::ssize(pattern) % routed == 0) {
    job.set("expert_every", std::ssize(pattern) / routed);
  } else if (routed < std::ssize(pattern)) {
    job.set("dense_layers", std::ssize(pattern) - routed);
  }
}

// --window-size is the tokens before a token and those after it, and -1 means all.
void read_window(const MegatronArguments& flags, Value& job) {
  if (!flags.has("window-size")) return;
  std::string sizes = flags.word("window-size");
  std::erase_if(sizes, [](char letter) { return letter == '(' || letter == '['; });
  const std::optional<std::int64_t> before = parse_integer(sizes.substr(0, sizes.find(',')));
  if (!before || *before < -1 || *before >= 100'000'000)
    flags.refuse("window-size", "--window-size does not start with a number of tokens", "write it like 127,0");
  if (*before == -1) return;
  job.set("attention_window", *before + 1);
  if (!flags.has("window-attn-skip-freq")) return;
  const std::int64_t layers = job["layers"].integer();
  const std::optional<std::int64_t> every = parse_integer(flags.word("window-attn-skip-freq"));
  const std::int64_t full =
      every > 0 ? layers / *every : std::ranges::count(written_out(flags, "window-attn-skip-freq"), '0');
  job.set("full_attention_share", static_cast<double>(std::min(full, layers)) / static_cast<double>(layers));
}

void read_experts(const MegatronArguments& flags, Value& job) {
  const std::int64_t experts = flags.count({"num-experts"}).value_or(0);
  if (experts < 2) return;
  const std::int64_t width = positive(flags, {"moe-ffn-hidden-size"}, job["ffn"].integer());
  job.set("experts", experts);
  job.set("experts_per_token", positive(flags, {"moe-router-topk"}, 2));
  job.set("expert_ffn", width);
  if (const auto shared = flags.count({"moe-shared-expert-intermediate-size"}))
    job.set("shared_experts", (*shared + width / 2) / width);
  if (const auto groups = flags.count({"moe-router-group-topk"})) job.set("servers_per_token", *groups);
  read_expert_layers(flags, job);
}

// The layers of each chunk, if the flags say more than that they are even.
std::vector<std::int64_t> chunk_layers(const MegatronArguments& flags, std::int64_t layers, std::int64_t pp) {
  std::vector<std::int64_t> counts;
  if (flags.has("pipeline-model-parallel-layout")) {
    const std::string layout = written_out(flags, "pipeline-model-parallel-layout");
    for (const std::string_view chunk : split(layout, '|')) counts.push_back(std::ranges::count(chunk, 't'));
    if (std::ssize(counts) % pp != 0 || std::ranges::count(layout, 't') != layers)
      flags.refuse("pipeline-model-parallel-layout",
                   "--pipeline-model-parallel-layout does not fit the layers and the stages",
                   "correct it, or put it in quotes");
    return counts;
  }
  const std::int64_t embedding = flags.has("account-for-embedding-in-pipeline-split") ? 1 : 0;
  const std::int64_t loss = flags.has("account-for-loss-in-pipeline-split") ? 1 : 0;
  const std::int64_t places = layers + embedding + loss;
  std::int64_t interleave =
      positive(flags, {"virtual-pipeline-model-parallel-size", "num-virtual-stages-per-pipeline-rank"}, 1);
  if (flags.has("num-layers-per-virtual-pipeline-stage"))
    interleave = places / pp / positive(flags, {"num-layers-per-virtual-pipeline-stage"});

  const std::optional<std::int64_t> first = flags.count({"decoder-first-pipeline-num-layers"}),
                                    last = flags.count({"decoder-last-pipeline-num-layers"});
  const std::int64_t others = std::max<std::int64_t>(1, pp - (first ? 1 : 0) - (last ? 1 : 0));
  const std::int64_t each = (places - first.value_or(0) - last.value_or(0)) / others;
  std::int64_t sum = 0;
  for (std::int64_t chunk = 0; chunk < pp * interleave && chunk <= places; ++chunk) {
    const std::int64_t stage = chunk % pp;
    sum += counts.emplace_back((stage == 0 && first ? *first : stage == pp - 1 && last ? *last : each) / interleave);
  }
  if (sum != places || each < 0 || counts.front() < embedding || counts.back() < loss)
    flags.refuse("pipeline-model-parallel-size",
                 fmt::format("{} do not divide among the pipeline's stages and chunks", counted(layers, "layer")),
                 "correct the flags");
  counts.front() -= embedding;
  counts.back() -= loss;
  return counts;
}

void read_pipeline(const MegatronArguments& flags, Value& job) {
  const std::int64_t pp = positive(flags, {"pipeline-model-parallel-size"}, 1);
  job.set("pp", pp);
  if (pp == 1) return;
  const std::vector<std::int64_t> counts = chunk_layers(flags, job["layers"].integer(), pp);
  if (std::ssize(counts) > pp) job.set("interleave", std::ssize(counts) / pp);
  if (std::ranges::count(counts, counts.front()) < std::ssize(counts)) job.set("stage_layers", Value::list_of(counts));
  if (flags.has("no-overlap-p2p-communication") || flags.has("no-overlap-p2p-comm")) job.set("pp_overlap", false);
  if (flags.has("enable-zero-bubble")) job.set("schedule", "zero-bubble");
  if (flags.has("ddp-impl") && !flags.has("no-scatter-gather-tensors-in-pipeline")) job.set("scatter_gather", true);
}

void read_data_parallelism(const MegatronArguments& flags, Value& job) {
  std::string sharding = flags.has("use-distributed-optimizer") ? "zero1" : "off";
  const bool is_fsdp = flags.has("use-megatron-fsdp") || flags.has("use-custom-fsdp") || flags.has("use-torch-fsdp2");
  if (is_fsdp) {
    const std::string strategy = flags.has("use-torch-fsdp2") ? "" : flags.word("data-parallel-sharding-strategy");
    sharding = strategy == "no_shard"      ? "off"
               : strategy == "optim"       ? "zero1"
               : strategy == "optim_grads" ? "zero2"
                                           : "fsdp";
  }
  if (const std::int64_t stage = flags.count({"zero-stage"}).value_or(0); stage > 0)
    sharding = fmt::format("zero{}", stage);
  job.set("sharding", sharding);
  if (flags.has("use-torch-fsdp2") && flags.has("torch-fsdp2-no-reshard-after-forward")) job.set("reshard", false);
  job.set("overlap", is_fsdp || flags.has("overlap-grad-reduce") || flags.word("ddp-impl") == "torch");
  const bool is_narrow = flags.has("grad-reduce-in-bf16") ||
                         (is_fsdp && flags.word("megatron-fsdp-grad-comm-dtype") == "bf16") ||
                         (flags.has("fp16") && !flags.has("accumulate-allreduce-grads-in-fp32"));
  job.set("gradient_bytes", is_narrow ? 2 : 4);
  if (const auto parameters = parse_integer(flags.word("ddp-bucket-size"));
      parameters > 0 && parameters < INT64_MAX / 4)
    job.set("bucket", *parameters * job["gradient_bytes"].integer());
}

void read_recomputation(const MegatronArguments& flags, Value& job) {
  const std::string granularity = flags.word("recompute-granularity");
  if (granularity == "full" || flags.has("checkpoint-activations") || flags.has("activations-checkpoint-method")) {
    job.set("recompute", "full");
  } else if (granularity == "selective" || flags.has("recompute-activations")) {
    job.set("recompute", "selective");
  }
  // Transformer Engine, the default since --DDP-impl was removed, picks a fused kernel by itself.
  const std::string backend = flags.word("attention-backend");
  const bool is_local = flags.word("transformer-impl") == "local" || flags.has("ddp-impl");
  if (backend.ends_with("unfused") || backend.ends_with("local") || (is_local && !flags.has("use-flash-attn")))
    job.set("flash_attention", false);
}

void list_unmodelled(const MegatronArguments& flags, const Value& job, std::vector<Finding>& findings) {
  std::vector<std::string> names;
  const auto add = [&](bool applies, const char* name) {
    if (applies && flags.has(name)) names.push_back(fmt::format("--{}", name));
  };
  for (const char* name :
       {"optimizer-cpu-offload", "cpu-offloading", "fine-grained-activation-offloading", "linear-attention-freq",
        "experimental-attention-variant", "fp4-format", "fp4", "fp8-param-gather", "moe-expert-capacity-factor",
        "moe-shared-expert-overlap", "decoder-num-layers", "vision-model-type", "language-model-type"})
    add(true, name);
  add(flags.word("recompute-method") == "block", "recompute-method");
  add(job["recompute"].string() == "selective" &&
          flags.word("recompute-modules").find("core_attn") == std::string::npos,
      "recompute-modules");
  add(flags.word("cp-comm-type").find('+') != std::string::npos, "cp-comm-type");
  add(job["ep"].integer() > 1 && flags.word("moe-token-dispatcher-type") == "allgather", "moe-token-dispatcher-type");
  if (!names.empty())
    findings.push_back({Severity::warning,
                        "not-modelled",
                        fmt::format("What {} would change is not modelled.", join(names, ", ")),
                        {},
                        ""});
}

}  // namespace

void read_megatron_model(const MegatronArguments& flags, std::optional<std::int64_t> vocabulary, Value& job,
                         std::vector<Finding>& findings) {
  const std::int64_t hidden = positive(flags, {"hidden-size"});
  for (const char* pattern : {"hybrid-override-pattern", "hybrid-layer-pattern"}) {
    if (!flags.has(pattern)) continue;
    flags.refuse(pattern, fmt::format("--{} makes the model a Mamba hybrid, which is not modelled", pattern),
                 "write a training entry with its layers, hidden and parameters");
  }
  job.set("layers", positive(flags, {"num-layers", "encoder-num-layers"}));
  job.set("hidden", hidden);
  job.set("ffn", positive(flags, {"ffn-hidden-size"}, flags.has("swiglu") ? 8 * hidden / 3 / 64 * 64 : 4 * hidden));
  job.set("gated", flags.has("swiglu") || flags.has("quick-geglu"));
  job.set("heads", positive(flags, {"num-attention-heads"}));
  if (flags.has("multi-latent-attention")) {
    const std::int64_t rotary = positive(flags, {"qk-pos-emb-head-dim"}, 64);
    job.set("head_dim", positive(flags, {"qk-head-dim"}, 128) + rotary);
    job.set("latent", Value::table({{"q_rank", flags.count({"q-lora-rank"}).value_or(0)},
                                    {"kv_rank", positive(flags, {"kv-lora-rank"}, 512)},
                                    {"rope_dim", rotary}}));
  } else {
    if (flags.has("group-query-attention")) job.set("kv_heads", positive(flags, {"num-query-groups"}, 1));
    if (flags.has("kv-channels")) job.set("head_dim", positive(flags, {"kv-channels"}));
  }
  read_window(flags, job);
  job.set("vocabulary", vocabulary ? *vocabulary : vocabulary_of(flags, findings));
  job.set("tied_embeddings", !flags.has("untie-embeddings-and-output-weights"));
  read_experts(flags, job);
  if (const std::int64_t more = flags.count({"mtp-num-layers"}).value_or(0); more > 0) job.set("mtp_layers", more);
  job.set("sequence", positive(flags, {"seq-length", "encoder-seq-length"}));
  job.set("micro_batch", positive(flags, {"micro-batch-size"}));
  job.set("precision", flags.has("fp8-format") || flags.has("fp8") || flags.has("fp8-hybrid") ? "fp8"
                       : flags.has("fp16")                                                    ? "fp16"
                                                                                              : "bf16");
  if (flags.has("fp16") || flags.has("bf16")) return;
  job.set("value_bytes", 4);
  findings.push_back({Severity::warning,
                      "not-modelled",
                      "The job has neither --bf16 nor --fp16, so its values have 32 bits. Its multiplications are "
                      "timed at the 16-bit rate all the same.",
                      {},
                      "set the entry's `compute` or `efficiency` from a run of your own"});
}

void read_megatron_parallelism(const MegatronArguments& flags, Value& job, std::vector<Finding>& findings) {
  read_recomputation(flags, job);
  job.set("tp", positive(flags, {"tensor-model-parallel-size"}, 1));
  job.set("sequence_parallel", flags.has("sequence-parallel"));
  if (flags.has("tp-comm-overlap")) job.set("tp_overlap", true);
  if (const std::int64_t cp = positive(flags, {"context-parallel-size"}, 1); cp > 1) {
    const std::string type = flags.word("cp-comm-type");
    const auto is = [&](const char* word) {
      return type.find(word) != std::string::npos && type.find('+') == std::string::npos;
    };
    job.set("cp", cp);
    job.set("cp_exchange", is("a2a") ? "alltoall" : is("gather") ? "allgather" : "ring");
  }
  read_pipeline(flags, job);
  if (!job["experts"].is_null()) {
    job.set("ep", positive(flags, {"expert-model-parallel-size"}, 1));
    job.set("expert_tp", positive(flags, {"expert-tensor-parallel-size"}, job["tp"].integer()));
    job.set("dispatch", flags.word("moe-token-dispatcher-type") == "flex" ? "per-server" : "per-expert");
    job.set("ep_overlap", flags.has("overlap-moe-expert-parallel-comm"));
  }
  if (flags.has("use-tp-pp-dp-mapping")) job.set("order", "tp-cp-pp-ep-dp");
  read_data_parallelism(flags, job);
  list_unmodelled(flags, job, findings);
}

}  // namespace nodrop
