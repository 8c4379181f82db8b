// The difference between two captures.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/text.hpp"
#include "formats/config/names.hpp"
#include "formats/counters/readings.hpp"

namespace nodrop::counters {
namespace {

enum class Change { grew, wrapped, reset };

constexpr std::uint64_t span_of_32_bits = std::uint64_t{1} << 32;

// From the top quarter of its range into the lower half.
bool may_have_wrapped(std::uint64_t before, std::uint64_t now) {
  if (before < span_of_32_bits) return before >= span_of_32_bits / 4 * 3 && now < span_of_32_bits / 2;
  return before >= UINT64_MAX / 4 * 3 && now < UINT64_MAX / 2;
}

// A reset clears all that one command shows, also the counters that have since passed their old values.
Change subtract_port(PortReadings& now, const PortReadings& before) {
  std::vector<std::uint32_t> cleared;  // outputs of `before`
  for (const Reading& old : before.readings) {
    if (is_state(old.counter) || !now.has(old.counter, old.priority)) continue;
    const Reading* reading = now.find(old.counter, old.priority);
    const std::uint64_t value = reading == nullptr ? 0 : reading->value;
    if (value < old.value && !may_have_wrapped(old.value, value)) cleared.push_back(old.output);
  }
  Change change = cleared.empty() ? Change::grew : Change::reset;
  for (Reading& reading : now.readings) {
    const Reading* old = is_state(reading.counter) ? nullptr : before.find(reading.counter, reading.priority);
    if (old == nullptr || std::ranges::count(cleared, old->output) > 0) continue;
    const bool wrapped = reading.value < old->value;
    reading.value += (wrapped && old->value < span_of_32_bits ? span_of_32_bits : 0) - old->value;
    if (wrapped) change = std::max(change, Change::wrapped);
  }
  return change;
}

// As `grep -v ': 0'` leaves it. What such a capture lacks was 0.
bool hides_zeros(const PortReadings& port) {
  std::ptrdiff_t shown = 0;
  for (const std::uint16_t priorities : port.shown) shown += std::popcount(priorities);
  return shown > 0 && shown == std::ranges::count_if(port.readings, [](const Reading& each) { return each.value > 0; });
}

// Returns whether a counter that is not 0 had to go. SONiC lists a queue's watchdog only once it has tripped.
bool keep_shared_counters(PortReadings& now, const PortReadings& before, bool has_device) {
  if (hides_zeros(before)) return false;
  for (std::size_t kind = 0; kind < counter_kinds; ++kind) {
    const auto counter = static_cast<Counter>(kind);
    if (!is_state(counter) && !(has_device && counter == Counter::watchdog_trips))
      now.shown[kind] &= before.shown[kind];
  }
  bool lost = false;
  std::erase_if(now.readings, [&](const Reading& reading) {
    const bool goes = !now.has(reading.counter, reading.priority);
    lost |= goes && reading.value > 0;
    return goes;
  });
  return lost;
}

const PortReadings* same_port(const Device& device, const PortReadings& port, std::size_t likely) {
  if (likely < device.ports.size() && device.ports[likely].name == port.name) return &device.ports[likely];
  const std::string key = configs::port_key(port.name);
  const auto found = std::ranges::find_if(device.ports, [&](const PortReadings& other) {
    return configs::port_key(other.name) == key || (!port.rdma_name.empty() && other.rdma_name == port.rdma_name);
  });
  return found == device.ports.end() ? nullptr : &*found;
}

}  // namespace

std::vector<Finding> subtract(Snapshot& now, const Snapshot& before) {
  std::unordered_map<std::string, const Device*> earlier;
  for (const Device& device : before.devices) earlier[lower(device.name)] = &device;
  // Files without prompts name their devices, so before.txt and now.txt would have nothing in common.
  const auto is_nameless = [](const Snapshot& snapshot) {
    return snapshot.devices.size() == 1 && snapshot.files.size() == 1 &&
           configs::contains(snapshot.files[0], snapshot.devices[0].name);
  };
  if (is_nameless(now) && is_nameless(before)) earlier[lower(now.devices[0].name)] = before.devices.data();

  std::vector<std::string> reset, wrapped, unmatched;
  std::size_t compared = 0;
  bool has_grown = false;
  const PortReadings nothing;
  for (Device& device : now.devices) {
    const auto old = earlier.find(lower(device.name));
    for (std::size_t i = 0; i < device.ports.size(); ++i) {
      PortReadings& port = device.ports[i];
      const PortReadings* old_port = old == earlier.end() ? nullptr : same_port(*old->second, port, i);
      const auto label = [&] {
        return fmt::format("{}{}{}", device.name, device.dialect.empty() ? '.' : ':', port.name);
      };
      if (keep_shared_counters(port, old_port == nullptr ? nothing : *old_port, old != earlier.end()))
        unmatched.push_back(label());
      if (old_port == nullptr) continue;
      ++compared;
      const Change change = subtract_port(port, *old_port);
      port.was_reset = change == Change::reset;
      has_grown |= std::ranges::any_of(port.readings,
                                       [](const Reading& each) { return each.value > 0 && !is_state(each.counter); });
      if (change != Change::grew) (change == Change::reset ? reset : wrapped).push_back(label());
    }
  }
  if (compared == 0) {
    throw InputError({"--before"}, "the two captures have no port in common",
                     "capture the same devices twice, with prompts or under the same file names");
  }
  now.is_growth = true;

  std::vector<Finding> notes;
  if (!has_grown) {
    notes.push_back({Severity::note,
                     "no-growth",
                     "No counter grew between the two captures, so they show nothing.",
                     {"--before"},
                     "capture twice while the job runs, and keep the two in folders of their own"});
  }
  if (!reset.empty()) {
    const bool most = 2 * reset.size() > compared && compared > 2;
    notes.push_back({most ? Severity::warning : Severity::note, "counter-reset",
                     fmt::format("Counters fell at {}, so they were cleared or their device restarted{}. They are "
                                 "taken to have started from 0.",
                                 counted(std::ssize(reset), "port"), most ? ", or --before is the later capture" : ""),
                     reset});
  }
  if (!wrapped.empty()) {
    notes.push_back({Severity::note, "counter-wrap",
                     fmt::format("A counter passed its largest value at {}. It is taken to have done so once.",
                                 counted(std::ssize(wrapped), "port")),
                     wrapped});
  }
  if (!unmatched.empty()) {
    notes.push_back({Severity::note, "no-earlier-counters",
                     fmt::format("The earlier capture lacks counters of {}. Their growth is unknown, so they are left "
                                 "out.",
                                 counted(std::ssize(unmatched), "port")),
                     unmatched, "capture these devices twice"});
  }
  return notes;
}

}  // namespace nodrop::counters
