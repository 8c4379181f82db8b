#include "simulation/model.hpp"

namespace nodrop {

Model::Model(Scenario description)
    : scenario(std::move(description)), fabric(build_fabric(scenario)), workload(read_workload(scenario, fabric)) {}

Model::~Model() = default;

}  // namespace nodrop
