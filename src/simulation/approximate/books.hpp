#pragma once

#include <array>
#include <map>
#include <vector>

#include "simulation/machine.hpp"
#include "workload/steps/pulse.hpp"

namespace nodrop {

// The counters of a run that grow with time, as numbers that can be subtracted and scaled.
class Counts {
 public:
  enum OfQueue : std::size_t {
    frames,
    bytes,
    data_frames,
    marked,
    pauses_sent,
    pauses_received,
    paused,
    waited,
    width
  };
  // The mechanisms' actions follow these, in the order of their kinds.
  enum OfFabric : std::size_t {
    retransmitted,
    out_of_order,
    cnps,
    losses,
    signals,
    pauses,
    peaks,
    waits,
    offered,
    actions
  };

  double of(PortId port, int priority, OfQueue what) const { return at(priority, port * width + what); }
  double of(std::size_t what) const { return at(priority_count, what); }
  bool has(int priority) const { return !rows_[priority].empty(); }

  void add(const Counts& other, double factor);

 private:
  friend class Books;

  double at(std::size_t row, std::size_t index) const { return index < rows_[row].size() ? rows_[row][index] : 0; }

  std::array<std::vector<double>, priority_count + 1> rows_;  // one for each priority in use, and the fabric's
};

// The books at one moment, or the difference between two moments.
struct Reading {
  Counts counts;
  std::map<std::uint32_t, FlowFigures> flows;  // of jobs, by entry

  Reading since(const Reading& earlier) const;
  bool is_congested() const { return counts.of(Counts::signals) > 0; }  // by marks, CNPs or pauses
};

// Keeps what is credited for skipped time beside what the fabric has counted itself.
class Books final : public Probe {
 public:
  Books(Machine& machine, Results& results, std::vector<std::uint32_t> job_entries);

  Reading read_simulated() const;
  Reading read() const;

  // One skip, which counts like `factor` times `like`. Flows and bytes are not scaled: the jobs know them.
  void credit(const Reading& like, double factor, const std::map<std::uint32_t, Sent>& sent, Bytes shortened);

  // The probe shows the books as they were with this share of the last skip still to come.
  void rewind(double share) { rewound_ = share; }

  PortCounters counters(PortId port, int priority) const override;
  PortCounters counters(PortId port) const override;
  Tally tally() const override;

  // Adds the credit to results that were gathered from the machine.
  void settle() const;

 private:
  Machine& machine_;
  Results& results_;
  std::vector<std::uint32_t> job_entries_;
  bool links_hosts_ = false;  // otherwise the switches know which priorities are in use
  Counts credit_;
  Counts last_credit_;
  Bytes last_delivered_;
  double rewound_ = 0;
};

}  // namespace nodrop
