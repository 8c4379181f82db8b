#include "simulation/model.hpp"

#include "nic/cc/algorithms.hpp"

namespace nodrop {

Model::Model(Scenario description)
    : scenario(std::move(description)),
      fabric(build_fabric(scenario)),
      algorithms(std::make_unique<Algorithms>(fabric)),
      tenants(read_tenants(scenario.tenants, fabric)),
      faults(read_faults(scenario.faults, fabric)),
      workload(read_workload(scenario, fabric)) {
  for (const auto& traffic : workload) algorithms->packet_flags(traffic->channel);  // refuses an unknown `cc`
}

Model::~Model() = default;

}  // namespace nodrop
