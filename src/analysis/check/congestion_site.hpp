#pragma once

#include <optional>

#include "core/diagnostic.hpp"

namespace nodrop {

struct Model;
struct Results;

// For a run with marks, pauses or drops: a note on whether its worst congestion was an incast or lay inside the fabric.
// As in 802.1Qcz, the congested port's orientation tells: only an incast queues at a port that faces a host.
std::optional<Finding> congestion_site(const Model& model, const Results& results);

}  // namespace nodrop
