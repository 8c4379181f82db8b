#include <iostream>
#include <nodrop/nodrop.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  nodrop::Scenario scenario = nodrop::Scenario::load(argv[1]);
  const nodrop::Results results = scenario.set("switch.buffer", "16MB").run({.out = "out"});
  std::cout << results.word("status") << " in " << results.number("end_us") << " us\n";
  return results.ok() ? 0 : 1;
}
