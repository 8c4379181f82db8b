#include "workload/training/training_job.hpp"

namespace nodrop {
namespace {

struct TrainingKeys : TrainingSettings {
  std::unique_ptr<Traffic> build(const TrafficContext& context) const {
    const TrainingHosts hosts = place_training(*this, context);
    TrainingSettings settings = *this;
    complete_training(settings, hosts, context);
    return std::make_unique<TrainingJob>(context, std::move(settings), hosts);
  }
};

}  // namespace

TrafficKind training_traffic() {
  return traffic_kind<TrainingKeys>("training", "A training job: see [Training](training.md).");
}

}  // namespace nodrop
