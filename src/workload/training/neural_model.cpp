#include "workload/training/neural_model.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/embedded.hpp"
#include "core/text.hpp"
#include "core/toml.hpp"
#include "scenario/parameters.hpp"
#include "scenario/presets.hpp"

namespace nodrop {

std::vector<EmbeddedFile> workload_data_files();

namespace {

Value model_preset(const Value& name) {
  const std::vector<EmbeddedFile> files = workload_data_files();
  const Value presets = parse_toml(std::ranges::find(files, "models.toml", &EmbeddedFile::name)->text, "models.toml");
  std::vector<std::string> names;
  for (const auto& [key, preset] : presets.members()) {
    if (preset_key(key) == preset_key(name.text())) return preset;
    names.push_back(key);
  }
  throw InputError(name.place, "there is no model " + in_quotes(name.text()), suggest(name.text(), names));
}

// A transformer's layer has 4 h^2 parameters of attention, and 8 h^2 in its feed-forward network or in each expert.
// A forward pass takes two operations for each parameter that a token meets, and 4 s h more in each layer's attention
// (Narayanan and others, 2021).
void derive_missing(NeuralModel& model) {
  const double layers = *model.layers;
  const double hidden = model.hidden.value_or(0);
  const double square = layers * hidden * hidden;
  model.expert_parameters = model.expert_parameters.value_or(8 * square * model.experts);
  model.parameters = model.parameters.value_or((model.experts > 0 ? 4 : 12) * square + *model.expert_parameters);
  const double for_a_token =
      2 * (model.dense_parameters() + model.active_expert_parameters()) + 4 * layers * model.sequence * hidden;
  model.sample_flops = model.sample_flops.value_or(for_a_token * model.sequence);
}

}  // namespace

void NeuralModel::declare(Parameters& p) {
  p.add("model", preset, "A model from the presets. Dimensions that you set yourself win over it.");
  p.add("layers", layers, "Number of layers.").between(1, 10'000).by_default("the model's");
  p.add("hidden", hidden, "Hidden size: the values that a token has between layers.")
      .between(1, 1'000'000)
      .by_default("the model's");
  p.add("sequence", sequence, "Tokens in a sample.").between(1, 100'000'000).by_default("the model's, or `1`");
  p.add("parameters", parameters, "All the parameters, the experts' included.")
      .between(1.0, 1e13)
      .by_default("the model's, or a transformer's of these dimensions");
  p.add("sample_flops", sample_flops,
        "Operations in the forward pass of one sample. The backward pass has twice as many.")
      .between(0.0, 1e21)
      .by_default("the model's, or a transformer's of these dimensions");
  p.add("experts", experts, "Experts in each layer.").between(0, 100'000).by_default("the model's, or none");
  p.add("experts_per_token", experts_per_token, "Experts that each token is sent to.")
      .between(1, 100'000)
      .by_default("the model's, or `2`");
  p.add("expert_parameters", expert_parameters, "The parameters of all experts together.")
      .between(0.0, 1e13)
      .by_default("the model's, or 8 x hidden^2 for each");
  p.add("micro_batch", micro_batch, "Samples in one pass through the model.")
      .between(1, 1'000'000)
      .by_default("the model's, or `1`");
}

double NeuralModel::expert_share_of_flops() const {
  return *sample_flops > 0 ? std::min(1.0, 2 * active_expert_parameters() * sequence / *sample_flops) : 0;
}

NeuralModel read_neural_model(const Value& entry) {
  NeuralModel model;
  Parameters parameters;
  model.declare(parameters);
  Value table = entry["model"].is_null() ? Value::table() : model_preset(entry["model"]);
  for (const Parameter& parameter : parameters.all()) {
    if (!entry[parameter.key].is_null()) table.set(parameter.key, entry[parameter.key]);
  }
  parameters.read(table, "traffic");

  const auto place_of = [&](const char* key) { return entry[key].is_null() ? entry.place : entry[key].place; };
  if (!model.layers || (!model.hidden && !model.parameters)) {
    throw InputError(entry.place, "a training job needs a model",
                     R"(name one, such as model = "gpt3-175b", or give layers and either hidden or parameters)");
  }
  if (model.experts == 0 && (model.expert_parameters > 0 || !entry["experts_per_token"].is_null())) {
    throw InputError(place_of(model.expert_parameters > 0 ? "expert_parameters" : "experts_per_token"),
                     "the model has no experts", "set experts");
  }
  if (model.experts > 0 && model.experts_per_token > model.experts) {
    throw InputError(
        place_of("experts_per_token"),
        fmt::format("a token cannot go to {} of {}", model.experts_per_token, counted(model.experts, "expert")),
        "lower experts_per_token");
  }
  derive_missing(model);
  if (model.dense_parameters() < 0) {
    throw InputError(place_of("parameters"), "the experts have more parameters than the whole model",
                     "raise parameters or lower expert_parameters");
  }
  if (*model.parameters > 1e13) {
    throw InputError(place_of("hidden"), fmt::format("these dimensions give {:.3g} parameters", *model.parameters),
                     "a model may have up to 1e13");
  }
  return model;
}

}  // namespace nodrop
