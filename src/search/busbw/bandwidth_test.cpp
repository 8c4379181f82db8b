#include "search/busbw/bandwidth_test.hpp"

#include <algorithm>
#include <cmath>

#include "core/median.hpp"
#include "flow/unmodelled.hpp"
#include "model/model.hpp"
#include "run/study.hpp"
#include "workload/steps/job.hpp"

namespace nodrop {

BandwidthTest BandwidthTest::with(const std::vector<std::string>& assignments) const {
  BandwidthTest test = *this;
  test.scenario = make_scenario(scenario.document, scenario.file, assignments);
  for (Row& row : test.rows) row = {row.measured};
  return test;
}

double BandwidthTest::median_error() const {
  std::vector<double> errors;
  for (const Row& row : rows) {
    if (row.is_compared()) errors.push_back(std::abs(1 / row.ratio() - 1));
  }
  return median(std::move(errors));
}

Results run_row(BandwidthTest& test, std::size_t row, RunOptions options) {
  constexpr double most_packet_hops = 2e7;  // fewer than a lone run may have, since a sweep makes dozens
  constexpr double most_hops_if_doubted = 2e8;
  const Bytes size = test.rows[row].measured.size;
  Scenario scenario = test.scenario;
  for (const std::size_t entry : test.entries) scenario.traffic.items()[entry].set("size", size.count);
  const Model model(std::move(scenario));
  const bool may_choose = options.engine == EngineChoice::automatic && options.processes == nullptr;
  const double packet_hops = may_choose ? plan_run(model, options).packet_hops : 0;
  if (packet_hops > most_packet_hops && unmodelled_in(model).empty()) options.engine = EngineChoice::flow;
  options.finds_ideal = row == 0;
  const auto run = [&] { return row == 0 ? study(model, options) : simulate(model, options); };
  Results results = run();
  if (may_choose && packet_hops <= most_hops_if_doubted && results.status != Status::interrupted &&
      is_doubted(results)) {
    options.engine = EngineChoice::packet;
    results = run();
  }
  double sum = 0;
  for (const std::size_t entry : test.entries) {
    if (!results.traffic[entry].finished || results.status == Status::interrupted) return results;
    sum += results.traffic[entry].figures["mean_operation_us"].number();
  }
  const double time = sum / static_cast<double>(test.entries.size());
  const double algbw = time > 0 ? size / 1_KB / time : 0;
  test.rows[row].simulated = {size, time, algbw, algbw * bus_factor(test.op, test.ranks)};
  test.rows[row].figures = results.traffic[test.entries.front()].figures;
  test.rows[row].figures.set("engine", results.approximation ? "flow" : "packet");
  return results;
}

std::vector<double> lone_times_us(const BandwidthTest& test) {
  const Model model(test.scenario);
  const auto& job = dynamic_cast<const Job&>(*model.workload[test.entries.front()]);
  std::vector<double> times;
  if (job.communicator(0, test.op) == nullptr) return times;
  const std::uint32_t root = job.block(0, 0)->steps.front().peer;
  times.reserve(test.rows.size());
  for (const BandwidthTest::Row& row : test.rows)
    times.push_back(microseconds(job.lone_call(0, {.op = test.op, .root = root, .size = row.measured.size}).time));
  return times;
}

}  // namespace nodrop
