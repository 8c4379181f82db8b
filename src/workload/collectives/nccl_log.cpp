#include "workload/collectives/nccl_log.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

using Words = std::vector<std::string_view>;

// mpirun --tag-output and srun --label put the rank before each line.
std::string_view without_rank(std::string_view line) {
  line = trim(line);
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return line;
  const std::string_view label = line.substr(0, colon);
  return parse_integer(label) || label.ends_with("<stdout>") ? trim(line.substr(colon + 1)) : line;
}

std::optional<CollectiveOp> op_named_in(std::string_view line) {
  const std::vector<std::string> programs = {"all_reduce", "reduce_scatter", "all_gather", "alltoall",
                                             "broadcast",  "reduce",         "gather",     "scatter"};
  for (const std::string_view word : split_words(line)) {
    const std::string_view program = word.substr(word.rfind('/') + 1);
    for (std::size_t op = 0; op < programs.size(); ++op) {
      if (program.starts_with(programs[op] + "_perf")) return static_cast<CollectiveOp>(op);
    }
  }
  return std::nullopt;
}

bool is_header(const Words& words) {
  return std::ranges::count(words, "size") > 0 && std::ranges::count(words, "algbw") > 0;
}

// Size, count and type.
bool starts_row(const Words& words) {
  return words.size() >= 3 && parse_integer(words[0]) && parse_integer(words[1]) && !parse_number(words[2]);
}

// Time, algbw and busbw. Versions differ in the columns before them, but none of those has a decimal point. The two
// bandwidths always have one, the time may, and the count of errors that follows has none or else an exponent.
// Without that count the row was cut short.
bool read_figures(const Words& words, BandwidthRow& row) {
  const auto is_decimal = [&](std::size_t at) {
    return at < words.size() && words[at].find('.') != std::string_view::npos && parse_number(words[at]) >= 0;
  };
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (!is_decimal(at) || !is_decimal(at + 1)) continue;
    if (is_decimal(at + 2) && words[at + 2].find('e') == std::string_view::npos) ++at;
    if (at == 0 || at + 2 >= words.size() || !(parse_number(words[at - 1]) > 0)) return false;
    row = {row.size, *parse_number(words[at - 1]), *parse_number(words[at]), *parse_number(words[at + 1])};
    return true;
  }
  return false;
}

}  // namespace

NcclLog read_nccl_log(std::string_view text, const std::string& file) {
  NcclLog log;
  bool has_header = false;
  Place place{file, 0, 1};
  std::optional<Place> unfinished;  // a row is printed in two parts, and debug lines may come between them
  for (const std::string_view whole_line : split_lines(text)) {
    ++place.line;
    const std::string_view line = without_rank(whole_line);
    const Words words = split_words(line);
    if (is_header(words) && !log.rows.empty()) {
      log.findings.push_back(
          {Severity::warning, "nccl-log", "the log has more tables; only the first is used", {to_text(place)}});
      break;
    }
    if (!has_header) {
      if (const auto op = op_named_in(line)) log.op = op;
      has_header = is_header(words);
      continue;
    }
    if (starts_row(words)) {
      if (unfinished) break;
      const Bytes size{*parse_integer(words[0])};
      if (size < 0_B || size > limits::message_size) throw InputError(place, "this size is out of range");
      log.rows.push_back({size});
      unfinished = place;
    }
    if (unfinished && !words.empty() && parse_number(words[0]) && read_figures(words, log.rows.back()))
      unfinished.reset();
  }
  if (unfinished)
    throw InputError(*unfinished, "this row has no time and bandwidths", "remove it if the test was cut short");
  if (log.rows.empty()) {
    throw InputError({file, 1, 1}, "there is no table of nccl-tests here",
                     "give the output of a program such as all_reduce_perf, with its header");
  }
  return log;
}

}  // namespace nodrop
