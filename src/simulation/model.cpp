#include "simulation/model.hpp"

#include "core/text.hpp"
#include "nic/cc/algorithms.hpp"

namespace nodrop {

Model::Model(Scenario description)
    : scenario(std::move(description)),
      fabric(build_fabric(scenario)),
      algorithms(std::make_unique<Algorithms>(fabric)),
      tenants(read_tenants(scenario.tenants, fabric)),
      faults(read_faults(scenario.faults, fabric)),
      workload(read_workload(scenario, fabric)) {
  for (const Value& entry : scenario.traffic.items()) {
    if (plain_word(entry["transport"].text()) != "tcp" || entry["verb"].is_null()) continue;
    throw InputError(entry["verb"].place, "traffic.verb cannot work here: TCP has no RDMA operations", "remove it");
  }
  for (const auto& traffic : workload) {
    if (fabric.host_count > 0) algorithms->of(0).of(traffic->channel);  // refuses an unknown `cc`
  }
}

Model::~Model() = default;

}  // namespace nodrop
