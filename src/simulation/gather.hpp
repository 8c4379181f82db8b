#pragma once

#include "simulation/fault_timeline.hpp"
#include "simulation/flow_ledger.hpp"

namespace nodrop {

// Completes the results of a run that has ended with what its hosts and switches know. The ledger must have every flow.
// Throws std::logic_error if the books do not balance.
void gather_results(Machine& machine, const FlowLedger& ledger, FaultTimeline& faults, Results& results);

// What the other ranks of a split run do meanwhile.
void hand_in_results(Machine& machine);

}  // namespace nodrop
