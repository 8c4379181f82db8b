#include "workload/traces/chakra_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <protozero/pbf_reader.hpp>
#include <queue>
#include <unordered_map>

#include "core/diagnostic.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// protozero only asserts that a field has the wire type that is asked for.
pbf_reader& require(pbf_reader& field, Wire type) {
  if (field.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
  return field;
}

void read_ids(pbf_reader& field, std::vector<std::uint64_t>& ids) {
  if (field.wire_type() == Wire::varint) return ids.push_back(field.get_uint64());
  for (const std::uint64_t id : require(field, Wire::length_delimited).get_packed_uint64()) ids.push_back(id);
}

std::string_view read_view(pbf_reader& field) {
  const protozero::data_view view = require(field, Wire::length_delimited).get_view();
  return {view.data(), view.size()};
}

// Field 1 of a message holds the values of inputs and outputs, and the items of a list.
std::string_view read_values(pbf_reader& field) {
  std::string_view values;
  for (pbf_reader message = require(field, Wire::length_delimited).get_message(); message.next(1);)
    values = read_view(message);
  return values;
}

std::vector<bool> read_flags(pbf_reader& field) {
  std::vector<std::uint64_t> flags;
  for (pbf_reader list = require(field, Wire::length_delimited).get_message(); list.next(1);) read_ids(list, flags);
  return {flags.begin(), flags.end()};
}

std::int64_t whole_part(double number) { return number > 0 ? static_cast<std::int64_t>(std::min(number, 9e18)) : 0; }

// An attribute's value, if it is any kind of number or a flag.
std::optional<std::int64_t> read_integer(pbf_reader& field) {
  switch (field.tag()) {
    case 3: return whole_part(require(field, Wire::fixed64).get_double());
    case 5: return whole_part(require(field, Wire::fixed32).get_float());
    case 7:
    case 9:
    case 11:
    case 13:
    case 27: return require(field, Wire::varint).get_int64();
    case 15:
    case 17: return require(field, Wire::varint).get_sint64();
    case 19: return require(field, Wire::fixed32).get_fixed32();
    case 23: return require(field, Wire::fixed32).get_sfixed32();
    case 21:
    case 25: return require(field, Wire::fixed64).get_sfixed64();
    default: field.skip(); return std::nullopt;
  }
}

void read_attribute(pbf_reader attribute, ChakraNode& node) {
  using Field = std::optional<std::int64_t> ChakraNode::*;
  constexpr auto fields = std::to_array<std::pair<std::string_view, Field>>({{"comm_type", &ChakraNode::comm_type},
                                                                             {"comm_size", &ChakraNode::comm_size},
                                                                             {"comm_src", &ChakraNode::comm_src},
                                                                             {"comm_dst", &ChakraNode::comm_dst},
                                                                             {"comm_tag", &ChakraNode::comm_tag},
                                                                             {"is_cpu_op", &ChakraNode::is_cpu_op},
                                                                             {"stream", &ChakraNode::stream},
                                                                             {"tid", &ChakraNode::tid},
                                                                             {"num_ops", &ChakraNode::num_ops},
                                                                             {"tensor_size", &ChakraNode::tensor_size},
                                                                             {"rf_id", &ChakraNode::rf_id}});
  std::string_view name, text;
  std::optional<std::int64_t> number;
  std::vector<bool> flags;
  while (attribute.next()) {
    if (attribute.tag() == 1) {
      name = read_view(attribute);
    } else if (attribute.tag() == 29) {
      text = read_view(attribute);
    } else if (attribute.tag() == 28) {
      flags = read_flags(attribute);
    } else if (const std::optional<std::int64_t> integer = read_integer(attribute)) {
      number = integer;
    }
  }
  if (name == "involved_dim") node.involved_dim = std::move(flags);
  if (name == "pg_name") node.pg_name = number ? std::to_string(*number) : std::string(text);
  for (const auto& [known, field] : fields) {
    if (name == known) node.*field = number;
  }
}

ChakraNode read_node(pbf_reader message) {
  ChakraNode node;
  while (message.next()) {
    switch (message.tag()) {
      case 1: node.id = require(message, Wire::varint).get_uint64(); break;
      case 2: node.name = read_view(message); break;
      case 3: node.type = require(message, Wire::varint).get_uint64(); break;
      case 4: read_ids(message, node.control_dependencies); break;
      case 5: read_ids(message, node.data_dependencies); break;
      case 7: node.duration_us = require(message, Wire::varint).get_uint64(); break;
      case 8: node.inputs = read_values(message); break;
      case 9: node.outputs = read_values(message); break;
      case 10: read_attribute(require(message, Wire::length_delimited).get_message(), node); break;
      default: message.skip();
    }
  }
  return node;
}

// The file has no magic number, so the first message is all that tells it from others.
void check_metadata(pbf_reader message) {
  while (message.next()) {
    if (message.tag() > 2) throw protozero::exception();
    require(message, Wire::length_delimited).skip();
  }
}

std::string without_gz(std::string name) {
  if (lower(name).ends_with(".gz")) name.resize(name.size() - 3);
  return name;
}

// Where the rank stands in a name: the last number that is 0, or else the last number.
std::optional<std::pair<std::size_t, std::size_t>> rank_digits(const std::string& name) {
  std::optional<std::pair<std::size_t, std::size_t>> found;
  bool is_zero = false;
  for (std::size_t first = 0; (first = name.find_first_of("0123456789", first)) != std::string::npos;) {
    const std::size_t end = std::min(name.find_first_not_of("0123456789", first), name.size());
    const bool zero = name.find_first_not_of('0', first) >= end;
    if (zero || !is_zero || lower(name.substr(end)) == ".et") found = {first, end};
    is_zero = is_zero || zero;
    first = end;
  }
  return found;
}

}  // namespace

std::vector<ChakraNode> read_chakra_nodes(std::string_view bytes, const std::string& path) {
  std::vector<ChakraNode> nodes;
  const char *at = bytes.data(), *end = at + bytes.size(), *start = at;
  try {
    for (; at != end; start = at) {
      const std::uint64_t length = protozero::decode_varint(&at, end);
      if (length > static_cast<std::uint64_t>(end - at)) throw protozero::end_of_buffer_exception();
      if (start == bytes.data()) {
        check_metadata({at, length});
      } else if (length == 0 || std::ssize(nodes) >= limits::listed_flows) {
        throw protozero::exception();
      } else {
        nodes.push_back(read_node({at, length}));
      }
      at += length;
    }
  } catch (const protozero::exception&) {
    if (start == bytes.data()) {
      throw InputError({path}, "this is no Chakra execution trace, or it is cut short in its first record",
                       "give the protobuf file that Chakra's converter writes");
    }
    throw InputError({path},
                     fmt::format("the trace is cut short or damaged at byte {}, after {}",
                                 with_commas(start - bytes.data()), counted(std::ssize(nodes), "node")),
                     "check that the file is whole");
  }
  if (nodes.empty()) throw InputError({path}, "the trace has no nodes", "check that the file is whole");
  return nodes;
}

void put_in_program_order(std::vector<ChakraNode>& nodes, bool are_recorded) {
  std::unordered_map<std::uint64_t, std::uint32_t> index_of;
  for (std::uint32_t index = 0; index < nodes.size(); ++index) index_of.emplace(nodes[index].id, index);
  std::vector<std::vector<std::uint32_t>> dependents(nodes.size());
  std::vector<std::uint32_t> unmet(nodes.size());
  using Turn = std::pair<std::uint64_t, std::uint32_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
  // A kernel comes right after the call that launches it, whatever its id.
  const auto release = [&](std::uint32_t index) {
    ready.emplace(!are_recorded ? index : nodes[index].on_cpu() ? nodes[index].id : 0, index);
  };
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    const auto depend = [&](std::uint64_t id) {
      if (const auto found = index_of.find(id); found != index_of.end()) {
        dependents[found->second].push_back(index);
        ++unmet[index];
      }
    };
    std::ranges::for_each(nodes[index].data_dependencies, depend);
    if (!are_recorded) std::ranges::for_each(nodes[index].control_dependencies, depend);
    if (unmet[index] == 0) release(index);
  }
  std::vector<std::uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (const std::uint32_t dependent : dependents[order.back()]) {
      if (--unmet[dependent] == 0) release(dependent);
    }
  }
  if (order.size() < nodes.size()) return;  // a cycle, which the run will name
  std::vector<ChakraNode> ordered;
  ordered.reserve(nodes.size());
  for (const std::uint32_t index : order) ordered.push_back(std::move(nodes[index]));
  nodes = std::move(ordered);
}

std::vector<std::string> chakra_rank_files(const std::string& path) {
  const std::string name = without_gz(file_name(path));
  const auto digits = rank_digits(name);
  if (!digits) return {path};
  const std::string before = name.substr(0, digits->first), after = name.substr(digits->second);
  std::vector<std::string> names = {file_name(path)};
  std::error_code unlisted;  // then there is only the file itself
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::absolute(path).parent_path(), unlisted)) {
    names.push_back(entry.path().filename().string());
  }
  std::sort(names.begin() + 1, names.end());
  std::vector<std::string> files;
  for (const std::string& whole : names) {
    const std::string other = without_gz(whole);
    if (other.size() <= before.size() + after.size() || !other.starts_with(before) || !other.ends_with(after)) continue;
    const std::string number = other.substr(before.size(), other.size() - before.size() - after.size());
    const std::int64_t rank = parse_integer(number).value_or(limits::hosts);
    if (number.find_first_not_of("0123456789") != std::string::npos || rank >= limits::hosts) continue;
    files.resize(std::max<std::size_t>(files.size(), rank + 1));
    if (files[rank].empty()) files[rank] = path_beside(path, whole);
  }
  return files.empty() ? std::vector{path} : files;
}

}  // namespace nodrop
