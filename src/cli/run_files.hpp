#pragma once

#include <deque>

#include "cli/command.hpp"
#include "report/pcap.hpp"

// For the commands that write a run's files.
namespace nodrop {

// The line that repeats a command, with those of `options` that were given.
std::string repeating_command(const std::string& name, const Arguments& arguments,
                              const std::vector<std::string>& options);

// From --pcap, --snaplen and --out.
std::deque<PcapFile> open_captures(const Arguments& arguments, const Model& model);

}  // namespace nodrop
