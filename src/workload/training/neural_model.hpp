#pragma once

#include <optional>
#include <string>

#include "core/value.hpp"

namespace nodrop {

class Parameters;

// The dimensions of what is trained. All layers are taken to be alike.
struct NeuralModel {
  std::string preset;
  std::optional<int> layers;
  std::optional<int> hidden;
  int sequence = 1;
  std::optional<double> parameters;
  std::optional<double> sample_flops;
  int experts = 0;
  int experts_per_token = 2;
  std::optional<double> expert_parameters;
  int micro_batch = 1;

  void declare(Parameters& p);

  // These need a model from read_neural_model, which fills in what can be derived.
  double dense_parameters() const { return *parameters - *expert_parameters; }
  double active_expert_parameters() const { return experts > 0 ? *expert_parameters * experts_per_token / experts : 0; }
  double expert_share_of_flops() const;
};

// The preset that a traffic entry names, under the entry's own dimensions. Throws InputError.
NeuralModel read_neural_model(const Value& entry);

}  // namespace nodrop
