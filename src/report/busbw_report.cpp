#include "report/busbw_report.hpp"

#include <fmt/core.h>

#include "core/json.hpp"
#include "core/quantity_text.hpp"
#include "core/result_version.hpp"
#include "core/table.hpp"
#include "core/text.hpp"
#include "report/shell_word.hpp"

#include <algorithm>

namespace nodrop {
namespace {

std::string operation_of(const BandwidthTest& test) { return collective_op_names()[static_cast<int>(test.op)]; }

// In bus bandwidth, but from the times, since small sizes have bandwidths that round to nothing.
double difference_percent(const BandwidthTest::Row& row) { return 100 * (row.ratio() - 1); }

Value bandwidth_value(const BandwidthRow& row) {
  return Value::table({{"operation_us", row.time_us}, {"algbw_gbytes_s", row.algbw}, {"busbw_gbytes_s", row.busbw}});
}

Value bandwidth_test_value(const BandwidthTest& test) {
  Value rows = Value::list(), gaps = Value::list();
  for (const BandwidthTest::Row& row : test.rows) {
    if (row.figures.is_null()) continue;
    Value& value = rows.push(Value::table({{"size_bytes", row.measured.size.count}}));
    for (const char* key : {"engine", "algorithm", "protocol", "channels"}) {
      if (!row.figures[key].is_null()) value.set(key, row.figures[key]);
    }
    value.merge(bandwidth_value(row.simulated));
    if (test.log) value.set("measured", bandwidth_value(row.measured));
    if (row.is_compared()) value.set("difference_percent", difference_percent(row));
  }
  Value value = Value::table(
      {{"op", operation_of(test)}, {"ranks", test.ranks}, {"rows", rows}, {"findings", to_value(test.findings)}});
  if (!test.log) return value;
  for (const Gap& gap : test.gaps) {
    Value causes = Value::list();
    for (const Gap::Cause& cause : gap.causes)
      causes.push(Value::table({{"cause", cause.what}, {"set", cause.assignment}}));
    gaps.push(Value::table({{"from_bytes", gap.from.count},
                            {"to_bytes", gap.to.count},
                            {"measured_over_simulated", gap.ratio},
                            {"causes", causes}}));
  }
  value.set("log", to_text(*test.log));
  if (!rows.items().empty()) value.set("median_error_percent", 100 * test.median_error());
  value.set("gaps", gaps);
  return value;
}

std::string gap_text(const Gap& gap) {
  std::string text = gap.from == gap.to ? "At " + rounded_text(gap.from)
                                        : fmt::format("From {} to {}", rounded_text(gap.from), rounded_text(gap.to));
  text += fmt::format(" the cluster takes {:.2f} times the simulated time.", gap.ratio);
  if (gap.extra_us) {
    return text + fmt::format(
                      " That is {:+.0f} us a call, at sizes where only latency counts: the host's processor, NCCL's "
                      "version or the cables and switches on the way. --fit takes it up.",
                      *gap.extra_us);
  }
  if (gap.causes.empty()) return text + " No one of the usual causes explains that.";
  std::vector<std::string> causes;
  causes.reserve(gap.causes.size());
  for (const Gap::Cause& cause : gap.causes)
    causes.push_back(fmt::format("{} (--set {})", cause.what, shell_word(cause.assignment)));
  return fmt::format("{} That would follow from {}.", text, join(causes, "; or from "));
}

std::string bandwidth_csv(const std::vector<BandwidthTest>& tests) {
  Table table{{"op", "ranks", "size_bytes", "engine", "algorithm", "protocol", "channels", "operation_us",
               "algbw_gbytes_s", "busbw_gbytes_s", "measured_us", "measured_busbw_gbytes_s"}};
  for (const BandwidthTest& test : tests) {
    const Value value = bandwidth_test_value(test);
    for (const Value& row : value["rows"].items()) {
      std::vector<std::string>& cells =
          table.rows.emplace_back(std::vector{operation_of(test), std::to_string(test.ranks)});
      for (const char* key : {"size_bytes", "engine", "algorithm", "protocol", "channels", "operation_us",
                              "algbw_gbytes_s", "busbw_gbytes_s", "measured.operation_us", "measured.busbw_gbytes_s"})
        cells.push_back(row.at_path(key).is_null() ? "" : row.at_path(key).text());
    }
  }
  return table.csv();
}

}  // namespace

std::string busbw_title(const BandwidthTest& test) {
  const std::string groups = test.entries.size() > 1 ? fmt::format(" in each of {} groups", test.entries.size()) : "";
  return fmt::format("{} over {}{}{}", operation_of(test), counted(test.ranks, "rank"), groups,
                     uses_nccl(test.scenario) ? "" : ", by the bare algorithms, since there is no server.model");
}

std::string busbw_heading(const BandwidthTest& test) {
  constexpr auto columns = "#{:>13}  {:>16}  {:>8}  {:>8}  {:>10}  {:>7}  {:>7}{}\n";
  return fmt::format("# {}\n", busbw_title(test)) +
         (test.log ? fmt::format("#{:>81}{:>21}\n", "simulated", "measured") : "") +
         fmt::format(columns, "size", "algorithm", "protocol", "channels", "time", "algbw", "busbw",
                     test.log ? "        time    busbw  difference" : "") +
         fmt::format(columns, "(B)", "", "", "", "(us)", "(GB/s)", "(GB/s)",
                     test.log ? "        (us)   (GB/s)     (busbw)" : "");
}

std::string busbw_row(const BandwidthTest::Row& row) {
  const auto word = [&](const char* key) { return row.figures[key].is_null() ? "-" : row.figures[key].text(); };
  std::string text = fmt::format("{:>14}  {:>16}  {:>8}  {:>8}  {:>10.2f}  {:>7.2f}  {:>7.2f}", row.measured.size.count,
                                 word("algorithm"), word("protocol"), word("channels"), row.simulated.time_us,
                                 row.simulated.algbw, row.simulated.busbw);
  if (row.measured.time_us > 0) text += fmt::format("  {:>10.2f}  {:>7.2f}", row.measured.time_us, row.measured.busbw);
  if (row.is_compared()) text += fmt::format("  {:>+9.1f}%", difference_percent(row));
  return text + '\n';
}

std::vector<std::string> busbw_verdicts(const BandwidthTest& test) {
  if (!test.log) return {};
  std::vector<std::string> lines = {fmt::format(
      "At the median size the simulated time is {:.1f}% from the measured one.", 100 * test.median_error())};
  for (const Gap& gap : test.gaps) lines.push_back(gap_text(gap));
  return lines;
}

std::string busbw_footer(const BandwidthTest& test) {
  double sum = 0;
  for (const BandwidthTest::Row& row : test.rows) sum += row.simulated.busbw;
  std::string text = fmt::format("# Avg bus bandwidth    : {:.4g}\n", sum / static_cast<double>(test.rows.size()));
  const auto engine_of = [](const BandwidthTest::Row& row) { return row.figures["engine"].string(); };
  if (const auto flow = std::ranges::find(test.rows, "flow", engine_of); flow != test.rows.end()) {
    std::vector<std::string> doubted;
    for (auto row = flow; row != test.rows.end(); ++row) {
      if (engine_of(*row) == "packet") doubted.push_back(rounded_text(row->measured.size));
    }
    text += fmt::format("# The flow engine ran the sizes from {}{}.\n", rounded_text(flow->measured.size),
                        doubted.empty() ? "" : ", but for " + join(doubted, ", "));
  }
  for (const std::string& line : busbw_verdicts(test)) text += fmt::format("# {}\n", printable(line));
  return text;
}

std::string fit_text(const BandwidthFit& fit) {
  if (fit.constants.empty()) return "No constant brings the simulation closer to the logs.\n";
  Table table{{"constant", "was", "fitted"}};
  for (const FittedConstant& constant : fit.constants)
    table.rows.push_back({constant.key, constant.before, constant.after});
  return table.text() + fmt::format("The median error was {:.1f}%, and is now {:.1f}%.\n", 100 * fit.error_before,
                                    100 * fit.error_after);
}

Value busbw_value(const std::vector<BandwidthTest>& tests, const BandwidthFit* fit) {
  Value document = versioned(bandwidth_test_value(tests.front()));
  Value more;
  for (std::size_t index = 1; index < tests.size(); ++index) more.push(bandwidth_test_value(tests[index]));
  if (!more.is_null()) document.set("more", more);
  if (fit == nullptr) return document;
  Value set = Value::table();
  for (const FittedConstant& constant : fit->constants) set.set(constant.key, constant.after);
  document.set("fit", Value::table({{"set", set},
                                    {"error_before_percent", 100 * fit->error_before},
                                    {"error_after_percent", 100 * fit->error_after}}));
  return document;
}

void claim_busbw_folder(Outputs& outputs, const std::string& folder) {
  const ResultKind kind{"busbw", {"busbw.json", "busbw.csv", "busbw.html"}, R"({"version":1,"op":)"};
  outputs.claim_folder(folder, kind);
  for (const std::string& name : kind.files) outputs.check(fmt::format("{}/{}", folder, name));
}

void write_busbw_files(const std::vector<BandwidthTest>& tests, const BandwidthFit* fit, Outputs& outputs,
                       const std::string& folder) {
  outputs.write(folder + "/busbw.json", json_text(busbw_value(tests, fit)));
  outputs.write(folder + "/busbw.csv", bandwidth_csv(tests));
  outputs.write(folder + "/busbw.html", busbw_page(tests));
}

}  // namespace nodrop
