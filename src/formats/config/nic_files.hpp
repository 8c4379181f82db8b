#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.hpp"
#include "formats/config/capture.hpp"

namespace nodrop {
struct Fabric;
}

namespace nodrop::configs {

constexpr std::string_view nic_script_title = "# NIC settings from nodrop";

// The keys of [nic] that the output of mlnx_qos, `dcb pfc show` or niccli gives, if that is what this is.
std::optional<Value> read_nic_output(const Capture& capture);

// A shell script that gives a host's NIC the settings that it has in the fabric.
std::string nic_script(const Fabric& fabric);
bool is_nic_script(const Capture& capture);

}  // namespace nodrop::configs
