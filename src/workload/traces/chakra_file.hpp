#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nodrop {

// The fields of MLCommons Chakra's Node message, and the attributes, that a replay needs.
struct ChakraNode {
  enum Type : std::uint8_t { invalid, metadata, memory_load, memory_store, compute, send, receive, collective };

  std::uint64_t id = 0;
  std::uint64_t type = invalid;
  std::uint64_t duration_us = 0;
  std::vector<std::uint64_t> control_dependencies, data_dependencies;

  std::optional<std::int64_t> comm_type, comm_size, comm_src, comm_dst, comm_tag, is_cpu_op, stream, tid, num_ops,
      rf_id;
  std::string pg_name;
};

// The nodes of one rank's file, already decompressed. Throws InputError for one that is cut short or is no trace.
std::vector<ChakraNode> read_chakra_nodes(std::string_view bytes, const std::string& path);

// The files of all ranks, by rank, given one of them: those beside it whose names differ only in the rank's number.
// A rank that has none gets an empty path.
std::vector<std::string> chakra_rank_files(const std::string& path);

}  // namespace nodrop
