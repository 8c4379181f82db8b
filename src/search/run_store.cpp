#include "search/run_store.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "core/files.hpp"
#include "core/json.hpp"
#include "core/random.hpp"
#include "scenario/scenario.hpp"
#include "search/trial.hpp"
#include "workload/traces/chakra_file.hpp"

namespace nodrop {
namespace {

constexpr int store_version = 1;
constexpr const char* own_program = "/proc/self/exe";

// Against accidents, not attacks.
std::string digest(std::string_view bytes) {
  std::uint64_t low = bytes.size(), high = golden_gamma;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof low) {
    std::uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    low = key_of(low, word);
    high = mix(high ^ word) + low;
  }
  return fmt::format("{:016x}{:016x}", high, low);
}

bool is_plain_file(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing);
}

}  // namespace

RunStore::RunStore(std::string folder) : folder_(std::move(folder)) {
  if (!folder_.empty() && is_plain_file(own_program)) program_ = digest(read_bytes(own_program));
}

// A trace's file may stand for those of all its ranks.
const std::string& RunStore::digest_of_files(const std::string& path) {
  if (const auto known = digests_.find(path); known != digests_.end()) return known->second;
  std::string all;
  if (is_plain_file(path)) {
    all = digest(read_bytes(path));
    for (const std::string& rank : chakra_rank_files(path)) {
      if (rank != path) all += is_plain_file(rank) ? digest(read_bytes(rank)) : "-";
    }
  }
  return digests_[path] = all;
}

// Any string may be a file's name. Taking too many for one costs at worst a run.
void RunStore::add_named_files(const Scenario& scenario, const Value& value, std::string& inputs) {
  if (value.is_string()) inputs += digest_of_files(scenario.path_of(value));
  for (const Value& item : value.items()) add_named_files(scenario, item, inputs);
  for (const auto& [key, member] : value.members()) {
    if (key != "topology") add_named_files(scenario, member, inputs);  // it names no file, and can be large
  }
}

std::string RunStore::key_of_trial(const Trial& trial) {
  if (program_.empty()) return "";
  try {
    const Scenario scenario = trial.scenario();
    std::string inputs = program_ + (trial.checked ? "checked" : "") + compact_json_text(scenario.document);
    add_named_files(scenario, scenario.document, inputs);
    return digest(inputs);
  } catch (const InputError&) {
    return "";  // the run will say what is wrong
  }
}

Value RunStore::find(const std::string& key) const {
  const std::string path = fmt::format("{}/{}.json", folder_, key);
  if (key.empty() || !is_plain_file(path)) return {};
  try {
    Value record = parse_json(read_text(path), path);
    const bool is_whole = record["digest"].string() == digest(compact_json_text(record["run"]));
    return record["version"].integer() == store_version && is_whole ? record["run"] : Value();
  } catch (const InputError&) {
    return {};
  }
}

void RunStore::keep(const std::string& key, Value record) const {
  if (key.empty()) return;
  const std::string check = digest(compact_json_text(record));
  write_file(fmt::format("{}/{}.json", folder_, key),
             json_text(Value::table({{"version", store_version}, {"digest", check}, {"run", std::move(record)}})));
}

}  // namespace nodrop
