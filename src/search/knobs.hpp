#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"
#include "search/axis.hpp"

namespace nodrop {

struct Model;

// A setting that the tuner may change, with the few round values that it may take.
struct Knob {
  struct Notch {
    std::string text;
    std::vector<std::string> assignments;  // several where overrides set the key too
    double magnitude = 0;
  };

  std::string key;
  std::vector<Notch> notches;
  int start = 0;  // the notch that leaves the scenario as it is
  bool is_ordered = true;
};

// A notch for each knob.
using Candidate = std::vector<int>;

struct KnobChange {
  std::string key;
  std::string before;
  std::string after;
  std::vector<std::string> assignments;
};

// What the tuner searches.
class Knobs {
 public:
  // All that can act in this model, unless `patterns` (a list) or `axes` choose. Throws InputError.
  Knobs(const Model& model, const Value& patterns, const std::vector<Axis>& axes);
  explicit Knobs(std::vector<Knob> knobs) : knobs_(std::move(knobs)) {}

  const std::vector<Knob>& all() const { return knobs_; }
  Candidate start() const;

  // False if ECN's lower threshold is above its upper one.
  bool makes_sense(const Candidate& candidate) const;

  std::vector<KnobChange> changes(const Candidate& candidate) const;
  std::vector<std::string> assignments(const Candidate& candidate) const;

 private:
  int index_of(std::string_view key) const;

  std::vector<Knob> knobs_;
  // Each ECN threshold defaults to a multiple of the other. One that is left alone while the other moves is written
  // out.
  std::vector<KnobChange> pins_;
};

}  // namespace nodrop
