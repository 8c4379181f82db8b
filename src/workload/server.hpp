#pragma once

#include <string>
#include <vector>

#include "core/units.hpp"
#include "scenario/section.hpp"

namespace nodrop {

struct Scenario;

// [server]: the GPUs, their scale-up interconnect and the collective library. Without a model the hardware is that of
// an H100 server and the library costs nothing, so that a collective measures the network alone.
struct ServerSettings {
  std::string model;
  Rate scale_up_speed = 2'966'400_Mbps;
  Time scale_up_latency = 600_ns;
  double gpu_tflops = 989;
  Time launch_latency;
  Time step_latency;

  void declare(Parameters& p);
};

// With its preset applied. Throws InputError.
ServerSettings read_server(const Scenario& scenario);

std::vector<Section> server_sections();

}  // namespace nodrop
