#pragma once

#include "core/value.hpp"
#include "nodrop/v1.hpp"
#include "report/table_writer.hpp"
#include "scenario/scenario.hpp"

// What the public classes hold. Here `nodrop::Scenario` is the inner class, and a bare `Scenario` the public one.
namespace nodrop::v1 {

struct Scenario::Data {
  nodrop::Scenario scenario;
  std::string command;  // that runs it; empty if it is in no file
};

struct Results::Data {
  bool ok = false;
  std::string text;
  Value document;
  KeptTables tables;
};

template <class Work>
auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (const nodrop::InputError& error) {
    throw InputError(error.what());
  }
}

}  // namespace nodrop::v1
