#include "workload/training/training_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/limits.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "fabric/fabric.hpp"
#include "fabric/selection.hpp"
#include "workload/training/training_job.hpp"

namespace nodrop {
namespace {

// Refuses an entry at one of its keys, or at its start if it does not have that key.
struct Objection {
  const Value& entry;

  bool is_given(const char* key) const { return !entry.at_path(key).is_null(); }
  void operator()(bool objects, const char* key, const std::string& cause, const std::string& fix) const {
    if (objects) throw InputError(is_given(key) ? entry.at_path(key).place : entry.place, cause, fix);
  }
  void unless_used(const char* key, bool is_used, const char* need) const {
    (*this)(is_given(key) && !is_used, key, fmt::format("{} does nothing without {}", key, need), "remove it");
  }
};

// Servers in a random order, each with its GPUs together.
void scatter(std::vector<HostId>& hosts, const TrafficContext& context) {
  std::ranges::stable_sort(hosts, {}, [&](HostId host) {
    return key_of(context.key, purpose("placement"), context.fabric.server_of(host));
  });
}

void check_degrees(const TrainingSettings& s, const Objection& object, std::int64_t gpus) {
  const NeuralModel& model = s.model;
  const __int128_t product = __int128_t{*s.dp} * s.tp * s.pp;
  const char* degree = object.is_given("dp") ? "dp" : object.is_given("tp") ? "tp" : "pp";
  object(product != gpus, degree,
         object.is_given("dp")
             ? fmt::format("dp x tp x pp is {} x {} x {} = {}, but the job has {}", *s.dp, s.tp, s.pp, product,
                           counted(gpus, "GPU"))
             : fmt::format("tp x pp is {} x {}, which does not divide the job's {}", s.tp, s.pp, counted(gpus, "GPU")),
         product < gpus
             ? fmt::format("change the degrees, or use part of the fabric with gpus = {} or with ranks", product)
             : "lower the degrees, or give the job more GPUs");
  object(s.pp > *model.layers, "pp", fmt::format("{} cannot fill {} stages", counted(*model.layers, "layer"), s.pp),
         "lower pp");
  object(!model.hidden && (s.tp > 1 || s.pp > 1 || s.ep > 1),
         s.tp > 1   ? "tp"
         : s.pp > 1 ? "pp"
                    : "ep",
         "the size of this model's activations is not known", "set hidden and sequence, or use dp alone");
  object(s.ep > 1 && model.experts == 0, "ep", "the model has no experts", "set experts, or remove ep");
  object(model.experts % s.ep != 0, "ep", fmt::format("{} experts do not divide among {} GPUs", model.experts, s.ep),
         "make ep a divisor of experts");
  object(*s.dp % s.ep != 0, "ep", fmt::format("ep = {} does not divide dp = {}", s.ep, *s.dp),
         "experts are spread over data-parallel ranks: make ep a divisor of dp");
  object(s.expert_skew > s.ep, "expert_skew",
         fmt::format("with ep = {} no GPU can have more than {} times the mean load", s.ep, s.ep),
         "lower expert_skew or raise ep");
  const double routed =
      1.0 * model.micro_batch * model.sequence * model.hidden.value_or(0) * s.value_bytes * model.experts_per_token;
  object(routed > limits::message_size / 1_B, "micro_batch", "one pass would have over 100 TB of activations",
         "lower micro_batch, sequence or hidden");
}

void check_exchange(const TrainingSettings& s, const Objection& object, bool has_servers) {
  object(has_servers && (s.tp > 1 || s.pp > 1 || s.ep > 1 || s.sharding != Sharding::off), "parameter_servers",
         "parameter servers work with plain data parallelism only", "remove tp, pp, ep and sharding");
  for (const char* key : {"algorithm", "channels", "chunk", "sync_every"}) {
    object(has_servers && object.is_given(key), key, fmt::format("{} does not apply to parameter servers", key),
           "remove it");
  }
  s.gradients.check(s.sharding == Sharding::off ? CollectiveOp::allreduce : CollectiveOp::reduce_scatter, object.entry);
}

}  // namespace

void TrainingSettings::declare(Parameters& p) {
  constexpr int most_gpus = limits::hosts;
  model.declare(p);
  p.add("iterations", iterations, "Number of iterations.").between(1, 10'000'000);
  p.add("micro_batches", micro_batches, "Passes in an iteration, for each copy of the model.")
      .between(1, 100'000)
      .by_default("`pp`");
  p.add("dp", dp, "Data-parallel degree: copies of the model.")
      .between(1, most_gpus)
      .by_default("GPUs / (`tp` x `pp`)");
  p.add("tp", tp, "Tensor-parallel degree: GPUs that share each layer.").between(1, most_gpus);
  p.add("pp", pp, "Pipeline-parallel degree: stages.").between(1, most_gpus);
  p.add("ep", ep, "Expert-parallel degree: data-parallel ranks that share the experts.").between(1, most_gpus);
  p.add("expert_skew", expert_skew, "The load of the busiest GPU of an expert group, over the mean.")
      .between(1, most_gpus);
  p.choice("sharding", sharding, {"off", "optimizer", "full"},
           "What data-parallel ranks divide among them: the optimiser's state (ZeRO-1), or weights too (FSDP).");
  p.add("value_bytes", value_bytes, "Bytes of a weight or an activation.").between(1, 8);
  p.add("gradient_bytes", gradient_bytes, "Bytes of a gradient.").between(1, 8);
  p.add("bucket", bucket, "Layers' gradients are gathered up to this size before they are exchanged.")
      .between(0_B, limits::message_size);
  p.add("overlap", overlap, "Exchange gradients during the backward pass, and fetch sharded weights a layer ahead.");
  gradients.declare(p);
  p.add("parameter_servers", parameter_servers,
        "Hosts that take the gradients and return the weights, in place of collectives.");

  p.add("efficiency", efficiency, "The share of `server.gpu_tflops` that a GPU achieves.")
      .between(Share{0.0001}, Share{1});
  p.add("compute", compute, "One GPU's compute time in an iteration.")
      .between(0_ns, limits::time)
      .by_default("from the operations");
  p.add("jitter", jitter, "Each pass of each GPU takes up to this share longer, at random.");
  p.add("stragglers", stragglers, "Hosts that compute slowly.");
  p.add("straggler_slowdown", straggler_slowdown, "How many times as long they take.").between(1, 1000);

  p.add("ranks", ranks, "The job's hosts in the order of their ranks, or those that `gpus` are taken from.")
      .by_default("all GPUs");
  p.add("gpus", gpus, "Take this many, passing over those of earlier training jobs.").between(1, most_gpus);
  p.choice("placement", placement, {"packed", "scattered"}, "Use servers in order, or in a random order.");
  p.choice("outermost", outermost, {"auto", "pp", "dp"},
           "The degree that changes most slowly with the rank. `auto` is `dp` for a job on several sites, else `pp`.");

  p.add("site_rate", site_rate, "The most that each GPU sends to other sites.")
      .between(limits::min_rate, limits::max_rate)
      .by_default("no limit");
  p.add("sync_every", sync_every, "Iterations from one exchange between sites to the next.").between(1, 10'000'000);

  p.group("checkpoint");
  p.add("to", checkpoint_to, "Hosts that the GPUs write checkpoints to.");
  p.add("every", checkpoint_every, "Iterations from one checkpoint to the next.").between(1, 10'000'000);
  p.add("size", checkpoint_size, "A whole checkpoint. Every GPU writes an equal part.")
      .between(0_B, limits::message_size)
      .by_default("14 bytes a parameter");
  p.add("overlap", checkpoint_overlap, "Train on while it is written, up to the next change of the weights.");
  p.group("");
}

TrainingHosts place_training(const TrainingSettings& settings, const TrafficContext& context) {
  const Fabric& fabric = context.fabric;
  const Objection object{context.table};
  const auto hosts_of = [&](const Value& selection) {
    return selection.is_null() ? std::vector<HostId>{} : select_hosts(fabric, selection);
  };
  TrainingHosts hosts{select_hosts(fabric, settings.ranks.is_null() ? Value("all") : settings.ranks),
                      hosts_of(settings.parameter_servers), hosts_of(settings.checkpoint_to)};
  std::vector<bool> is_taken(fabric.host_count);
  for (const HostId host : hosts.parameter_servers) {
    object(host >= fabric.gpu_count(), "parameter_servers", fabric.nodes[host].name + " is on the front-end network",
           "name hosts of the GPUs' own network");
    is_taken[host] = true;
  }
  for (const HostId host : hosts.storage) is_taken[host] = true;
  for (const auto& earlier : context.earlier) {
    const auto* job = dynamic_cast<const TrainingJob*>(earlier.get());
    for (Rank rank = 0; settings.gpus && job != nullptr && rank < job->rank_count(); ++rank)
      is_taken[job->host_of(rank)] = true;
  }
  if (settings.gpus || settings.ranks.is_null())
    std::erase_if(hosts.workers, [&](HostId host) { return is_taken[host]; });
  if (settings.placement == Placement::scattered) scatter(hosts.workers, context);

  const std::int64_t free = std::ssize(hosts.workers);
  object(settings.gpus.value_or(1) > free, "gpus",
         fmt::format("the job needs {}, but {} free", counted(settings.gpus.value_or(1), "GPU"),
                     counted(free, "is", "are")),
         "use fewer, or enlarge the fabric");
  hosts.workers.resize(settings.gpus.value_or(free));
  // Each site's GPUs must be consecutive ranks, for data parallelism to be what crosses between them.
  if (settings.placement == Placement::scattered) {
    std::ranges::stable_sort(hosts.workers, {}, [&](HostId host) { return fabric.site_of(host); });
  }
  return hosts;
}

void complete_training(TrainingSettings& settings, const TrainingHosts& hosts, const TrafficContext& context) {
  const Objection object{context.table};
  const std::int64_t gpus = std::ssize(hosts.workers);
  const auto is_elsewhere = [&](HostId host) {
    return context.fabric.site_of(host) != context.fabric.site_of(hosts.workers[0]);
  };
  const bool spans_sites = std::ranges::any_of(hosts.workers, is_elsewhere);

  settings.model = read_neural_model(context.table);
  settings.dp = settings.dp.value_or(std::max<std::int64_t>(1, gpus / settings.tp / settings.pp));
  settings.micro_batches = settings.micro_batches.value_or(settings.pp);
  if (settings.outermost == Outermost::automatic) settings.outermost = spans_sites ? Outermost::dp : Outermost::pp;
  if (!settings.checkpoint_size)
    settings.checkpoint_size = Bytes{static_cast<std::int64_t>(14 * *settings.model.parameters)};

  check_degrees(settings, object, gpus);
  check_exchange(settings, object, !hosts.parameter_servers.empty());
  object(settings.compute && object.is_given("efficiency"), "efficiency",
         "compute is given, so efficiency does nothing", "remove one of them");
  object.unless_used("straggler_slowdown", !settings.stragglers.is_null(), "stragglers");
  object.unless_used("checkpoint", !hosts.storage.empty(), "checkpoint.to");
  object(settings.site_rate && context.fabric.sites.empty(), "site_rate", "the fabric has one site",
         "set topology.sites, or remove site_rate");
}

}  // namespace nodrop
