#include "formats/counters/readings.hpp"

#include <algorithm>
#include <tuple>

namespace nodrop::counters {

std::string Reading::name() const {
  std::string text = label;
  if (const std::size_t mark = text.find('#'); mark != std::string::npos) {
    text[mark] = static_cast<char>('0' + priority);
  } else if (priority != whole_port) {
    text += " of class " + std::to_string(priority);
  }
  return text;
}

void PortReadings::put(const Reading& reading) {
  if (has(reading.counter, reading.priority)) {
    for (Reading& old : readings) {
      if (old.counter != reading.counter || old.priority != reading.priority) continue;
      if (old.output != reading.output || reading.value > old.value) old = reading;
      return;
    }
  }
  const bool shows_idleness = reading.counter == Counter::bytes_sent && !has(reading.counter);
  shown[static_cast<std::size_t>(reading.counter)] |= 1U << reading.priority;
  if (reading.value != 0 || reading.priority == whole_port || shows_idleness) readings.push_back(reading);
}

void PortReadings::forget(Counter counter) {
  shown[static_cast<std::size_t>(counter)] = 0;
  std::erase_if(readings, [&](const Reading& reading) { return reading.counter == counter; });
}

const Reading* PortReadings::find(Counter counter, int priority) const {
  if (!has(counter, priority)) return nullptr;
  for (const Reading& reading : readings) {
    if (reading.counter == counter && reading.priority == priority) return &reading;
  }
  return nullptr;
}

const Reading* PortReadings::largest(Counter counter) const {
  const auto rank = [](const Reading& reading) {
    return std::tuple(reading.value > 0 && reading.priority != whole_port, reading.value, reading.priority);
  };
  const Reading* best = nullptr;
  for (const Reading& reading : readings) {
    if (reading.counter == counter && (best == nullptr || rank(reading) > rank(*best))) best = &reading;
  }
  return best;
}

double PortReadings::at(Counter counter, int priority) const {
  const Reading* reading = find(counter, priority);
  return reading == nullptr ? 0 : static_cast<double>(reading->value);
}

double PortReadings::total(Counter counter) const {
  if (!has(counter)) return 0;
  double parts = 0, whole = 0;
  for (const Reading& reading : readings) {
    if (reading.counter == counter)
      (reading.priority == whole_port ? whole : parts) += static_cast<double>(reading.value);
  }
  return std::max(parts, whole);
}

}  // namespace nodrop::counters
