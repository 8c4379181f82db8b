#pragma once

#include <optional>

#include "scenario/codec.hpp"
#include "workload/collectives/collective.hpp"
#include "workload/training/neural_model.hpp"

namespace nodrop {

struct TrafficContext;

enum class Sharding { off, optimizer, full };
enum class Placement { packed, scattered };
enum class Outermost { automatic, pp, dp };

// The keys of a training job.
struct TrainingSettings {
  NeuralModel model;
  std::int64_t iterations = 1;
  std::optional<int> micro_batches;

  std::optional<int> dp;
  int tp = 1;
  int pp = 1;
  int ep = 1;
  double expert_skew = 1;
  Sharding sharding = Sharding::off;
  int value_bytes = 2;
  int gradient_bytes = 2;
  Bytes bucket = 25_MB;
  bool overlap = true;
  CollectiveOptions gradients;
  Value parameter_servers;

  Share efficiency{0.4};
  std::optional<Time> compute;
  Share jitter;
  Value stragglers;
  double straggler_slowdown = 1.5;

  Value ranks;
  std::optional<int> gpus;
  Placement placement = Placement::packed;
  Outermost outermost = Outermost::automatic;

  std::optional<Rate> site_rate;
  std::int64_t sync_every = 1;

  Value checkpoint_to;
  std::int64_t checkpoint_every = 1;
  std::optional<Bytes> checkpoint_size;
  bool checkpoint_overlap = false;

  void declare(Parameters& p);
};

// Who takes part in a job. Its ranks are these three lists, one after the other.
struct TrainingHosts {
  std::vector<HostId> workers;
  std::vector<HostId> parameter_servers;
  std::vector<HostId> storage;
};

// Both throw InputError. `complete` fills in the model and the optional degrees, and checks that everything fits.
TrainingHosts place_training(const TrainingSettings& settings, const TrafficContext& context);
void complete_training(TrainingSettings& settings, const TrainingHosts& hosts, const TrafficContext& context);

}  // namespace nodrop
