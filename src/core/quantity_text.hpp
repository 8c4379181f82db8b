#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace nodrop {

// Each gives nothing for text that is not such a quantity, is negative or does not fit.
std::optional<Time> parse_time(std::string_view text);    // 1us, 1µs, 1.5 ms
std::optional<Bytes> parse_bytes(std::string_view text);  // 4096, 4KB, 4KiB
std::optional<Rate> parse_rate(std::string_view text);    // 100G, 100Gbps, 100 Gb/s, 100GbE, 300GB/s
std::optional<Time> parse_cable(std::string_view text);   // 30m, 80km: the delay, at 5 ns a metre

// Exact: parsing the text gives the same value.
std::string to_text(Time time);
std::string to_text(Bytes size);
std::string to_text(Rate rate);

// For people: three or four digits and a unit.
std::string rounded_text(Time time);
std::string rounded_text(Bytes size);

}  // namespace nodrop
