#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/config/model.hpp"

// The names of switches and ports, as files spell them.
namespace nodrop::configs {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts);
// Whether `text`, in either case, holds one of these parts, which are in lower case.
bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts);
std::string_view unquoted(std::string_view text);

// Ethernet2 comes before Ethernet10.
bool naturally_before(std::string_view a, std::string_view b);

// A name that is one plain word in a command, a scenario and a file name. A port's may also hold / and :.
std::string clean_name(std::string_view name);
std::string clean_port_name(std::string_view name);

// "leaf" for Leaf12: what the names of like switches share.
std::string letters_of(std::string_view name);

// "leaf1" for "configs/leaf1.cfg.gz".
std::string file_stem(const std::string& path);

// Equal for the spellings of one port: Ethernet3/1, Et3/1, eth3_1.
std::string port_key(std::string_view name);

// Whether `name` is `prefix` followed by a number such as 1, 1/0/2, 3s1 or 0/0/0:1.
bool is_numbered(std::string_view name, std::string_view prefix);
bool is_management_port(std::string_view name);

// "Ethernet 1/1-1/16", "Et1-4,7", "swp1-3,swp61s0-5": each port, with the prefix as it was typed.
std::vector<std::string> expand_ports(std::string_view list, const Place& place);

std::string lag_number(const std::string& name);  // "7" for Port-Channel7

// Whether a port is among these: a name in any spelling, a range or a pattern.
bool names_port(std::string_view list, std::string_view port, const Place& place);

// The words of a name or description, and each run of them with what lies between: the names that it may hold.
std::vector<std::string_view> names_within(std::string_view text);

// "10.0.0.1/31", or an address and a mask or length.
std::optional<Subnet> parse_subnet(std::string_view address, std::string_view mask = "");

// From "PREFIX [MASK] [PORT] NEXT-HOP [[preference] DISTANCE]", with other words passed over.
StaticRoute parse_static_route(const std::vector<std::string_view>& words, Origin origin);

// "100g", "400G-8", "100gfull", or a number of Mb/s.
std::optional<Rate> parse_port_speed(std::string_view text);

// "26", "ef", "af31" or "cs6".
std::optional<int> parse_dscp(std::string_view text);

}  // namespace nodrop::configs
