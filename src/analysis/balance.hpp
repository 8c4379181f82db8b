#pragma once

#include <span>
#include <vector>

#include "simulation/simulate.hpp"

namespace nodrop {

// Keeps the first large flows of a run, whose hashed paths can be worked out afterwards. It costs the switches nothing.
class CollisionWatch final : public Observer {
 public:
  explicit CollisionWatch(const Model& model);

  void on_flows(std::span<const FlowRecord> flows) override;

  // Every large flow that started before complete_until(), which is when routes changed or a path could not be known.
  const std::vector<FlowRecord>& flows() const { return flows_; }
  Time complete_until() const { return complete_until_; }

 private:
  std::vector<bool> splits_messages_;  // by entry
  std::vector<FlowRecord> flows_;
  Time complete_until_ = never;
};

// Fills results.groups, and adds the finding `hash-collision` or `imbalance`.
void add_balance_results(const Model& model, const CollisionWatch& watch, Results& results);

}  // namespace nodrop
