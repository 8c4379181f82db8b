#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "formats/ns3/ns3_config.hpp"
#include "formats/ns3/ns3_topology_file.hpp"

namespace nodrop {

// The [wire], [switch] and [nic] tables, with their overrides, that describe the RDMA model of the HPCC simulator
// (Li and others, SIGCOMM 2019). `lossless` has the priorities in use. Where we differ goes into `findings`.
std::string ns3_settings_text(Ns3Config& config, const Ns3Topology& topology, PrioritySet lossless,
                              std::vector<Finding>& findings);

}  // namespace nodrop
