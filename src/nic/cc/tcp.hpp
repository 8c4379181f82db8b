#pragma once

#include "nic/cc/congestion_control.hpp"
#include "scenario/section.hpp"

namespace nodrop {

// For traffic whose transport is TCP, from [nic.tcp].
Algorithm read_tcp(const Value& table, bool dctcp);
Section tcp_section();

}  // namespace nodrop
