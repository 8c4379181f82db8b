#include "core/quantity_text.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <span>

#include "core/text.hpp"

namespace nodrop {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

constexpr std::int64_t kilo = 1'000, mega = 1'000'000, giga = 1'000'000'000, tera = 1'000'000'000'000;

constexpr auto time_units = std::to_array<Unit>({{"s", tera}, {"ms", giga}, {"us", mega}, {"ns", kilo}, {"ps", 1}});
constexpr auto other_time_units = std::to_array<Unit>({{"µs", mega},
                                                       {"μs", mega},
                                                       {"usec", mega},
                                                       {"msec", giga},
                                                       {"nsec", kilo},
                                                       {"sec", tera},
                                                       {"min", 60 * tera},
                                                       {"h", 3600 * tera}});
constexpr auto size_units = std::to_array<Unit>({{"TB", tera}, {"GB", giga}, {"MB", mega}, {"KB", kilo}, {"B", 1}});
constexpr auto other_size_units = std::to_array<Unit>(
    {{"TiB", 1LL << 40}, {"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"", 1}, {"bytes", 1}, {"byte", 1}});
constexpr auto rate_prefixes = std::to_array<Unit>({{"T", tera}, {"G", giga}, {"M", mega}, {"K", kilo}, {"", 1}});
constexpr auto cable_units = std::to_array<Unit>({{"km", 5 * mega}, {"m", 5 * kilo}, {"cm", 50}, {"ft", 1524}});

struct Measure {
  double number = 0;
  std::string unit;
};

std::optional<Measure> split_measure(std::string_view text) {
  std::string compact;
  for (const char c : trim(text)) {
    if (c != '_') compact += c;
  }
  for (const std::string_view space : {"\u00a0", "\u202f"}) {  // as word processors put before a unit
    if (const auto at = compact.find(space); at != std::string::npos) compact.replace(at, space.size(), " ");
  }
  Measure measure;
  const auto [end, error] = std::from_chars(compact.data(), compact.data() + compact.size(), measure.number);
  if (error != std::errc{} || !(measure.number >= 0)) return std::nullopt;
  measure.unit = trim(std::string_view(compact).substr(end - compact.data()));
  return measure;
}

template <class Q>
std::optional<Q> in_units(double number, std::string_view unit, std::span<const Unit> units) {
  for (const Unit& candidate : units) {
    if (lower(candidate.name) != lower(unit)) continue;
    const double count = number * static_cast<double>(candidate.factor);
    if (count < static_cast<double>(never.count)) return Q{(static_cast<std::int64_t>(2 * count) + 1) / 2};
  }
  return std::nullopt;
}

// The largest unit that needs at most three decimals.
std::string exact_text(std::int64_t count, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (unit.factor > 1 && count >= unit.factor && count % (unit.factor / 1000) == 0) {
      return fmt::format("{}{}", static_cast<double>(count) / static_cast<double>(unit.factor), unit.name);
    }
  }
  return fmt::format("{}{}", count, units.back().name);
}

std::string rounded_text(std::int64_t count, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (count < unit.factor) continue;
    const double number = static_cast<double>(count) / static_cast<double>(unit.factor);
    return number < 1000 ? fmt::format("{:.4g} {}", number, unit.name) : fmt::format("{:.0f} {}", number, unit.name);
  }
  return fmt::format("{} {}", count, units.back().name);
}

}  // namespace

std::optional<Time> parse_time(std::string_view text) {
  const auto measure = split_measure(text);
  if (!measure) return std::nullopt;
  if (measure->number == 0 && measure->unit.empty()) return Time{};
  const auto time = in_units<Time>(measure->number, measure->unit, time_units);
  return time ? time : in_units<Time>(measure->number, measure->unit, other_time_units);
}

std::optional<Bytes> parse_bytes(std::string_view text) {
  const auto measure = split_measure(text);
  if (!measure) return std::nullopt;
  const std::string& unit = measure->unit;
  if (unit.size() == 2 && unit[0] < 'a' && unit[1] == 'b') return std::nullopt;  // Mb reads as megabits
  const auto size = in_units<Bytes>(measure->number, unit, size_units);
  return size ? size : in_units<Bytes>(measure->number, unit, other_size_units);
}

std::optional<Rate> parse_rate(std::string_view text) {
  const auto measure = split_measure(text);
  if (!measure || measure->unit.empty()) return std::nullopt;
  const std::string_view unit = measure->unit;
  for (const std::string_view suffix : {"B/s", "Bps"}) {
    if (!unit.ends_with(suffix)) continue;
    return in_units<Rate>(8 * measure->number, unit.substr(0, unit.size() - suffix.size()), rate_prefixes);
  }
  for (const std::string_view suffix : {"bps", "b/s", "bit/s", "bits/s", "bit", "be", "ige", "e", "b", ""}) {
    if (!lower(unit).ends_with(suffix) || unit.ends_with('B')) continue;
    return in_units<Rate>(measure->number, unit.substr(0, unit.size() - suffix.size()), rate_prefixes);
  }
  return std::nullopt;
}

std::optional<Time> parse_cable(std::string_view text) {
  const auto measure = split_measure(text);
  return measure ? in_units<Time>(measure->number, measure->unit, cable_units) : std::nullopt;
}

std::string to_text(Time time) { return time.count == 0 ? "0ns" : exact_text(time.count, time_units); }

std::string to_text(Bytes size) {
  for (const Unit& unit : std::span(other_size_units).first(4)) {
    if (size.count % kilo != 0 && size.count % unit.factor == 0) {
      return fmt::format("{}{}", size.count / unit.factor, unit.name);
    }
  }
  return size.count % kilo == 0 ? exact_text(size.count, size_units) : fmt::format("{}B", size.count);
}

std::string to_text(Rate rate) {
  const std::string text = exact_text(rate.count, rate_prefixes);
  return text.ends_with('G') || text.ends_with('T') ? text : text + "bps";
}

std::string rounded_text(Time time) { return time.count == 0 ? "0 us" : rounded_text(time.count, time_units); }
std::string rounded_text(Bytes size) { return rounded_text(size.count, size_units); }

}  // namespace nodrop
