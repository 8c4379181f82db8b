#pragma once

#include "formats/counters/sheet.hpp"

// What terminals, shells and tools for many servers put around a command's output.
namespace nodrop::counters {

// As read_text, but a return within a line stays in that line, as \f, so that lines keep the file's numbers.
std::string read_capture(const std::string& path);

// The same lines, without control codes, pagers and a logger's times. Nothing if the text has none of those.
std::optional<std::string> as_on_screen(std::string_view text);

struct Prompt {
  std::string device;  // on which the command runs; empty if the line does not say
  std::string_view text, typed;
};
std::optional<Prompt> parse_prompt(std::string_view line);

// Of `ethtool -S eth0`, `show queuing interface ethernet 1/1`, or a path below /sys/class/infiniband/mlx5_0.
std::vector<std::string> ports_in_command(std::string_view command);
bool runs_elsewhere(std::string_view command);

// By the names that Linux gives interfaces and RDMA devices.
bool is_nic_name(std::string_view name);

// The "gpu1" of "gpu1: ...", as pdsh and clush write it before each line; or a NIC's name there.
std::string_view relay_label(std::string_view line, const Sheet& sheet);

// What a loop, dshbak, Ansible or pssh prints above a device's or a NIC's output. Either name may be empty.
struct Heading {
  std::string_view device, nic;
};
Heading parse_heading(const Sheet& sheet);

}  // namespace nodrop::counters
