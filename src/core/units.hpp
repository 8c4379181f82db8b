#pragma once

#include <compare>
#include <cstdint>

namespace nodrop {

template <class Unit>
struct Quantity {
  std::int64_t count = 0;

  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.count + b.count}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.count - b.count}; }
  friend constexpr Quantity operator*(std::int64_t n, Quantity q) { return {n * q.count}; }
  friend constexpr Quantity operator/(Quantity q, std::int64_t n) { return {q.count / n}; }
  friend constexpr double operator/(Quantity a, Quantity b) {
    return static_cast<double>(a.count) / static_cast<double>(b.count);
  }
  constexpr void operator+=(Quantity other) { count += other.count; }
  constexpr void operator-=(Quantity other) { count -= other.count; }
  constexpr Quantity scaled(double factor) const {
    return {static_cast<std::int64_t>(static_cast<double>(count) * factor)};
  }
};

using Time = Quantity<struct Picoseconds>;  // 63 bits last 106 days
using Bytes = Quantity<struct Octets>;
using Rate = Quantity<struct BitsPerSecond>;

// Later than any event, with room left to add a delay to it.
constexpr Time never{INT64_MAX / 2};

constexpr Time operator""_ns(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000)}; }
constexpr Time operator""_us(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000)}; }
constexpr Time operator""_ms(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000'000)}; }
constexpr Time operator""_s(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000'000'000)}; }
constexpr Bytes operator""_B(unsigned long long n) { return {static_cast<std::int64_t>(n)}; }
constexpr Bytes operator""_KB(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000)}; }
constexpr Bytes operator""_MB(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000)}; }
constexpr Bytes operator""_GB(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000'000)}; }
constexpr Rate operator""_Mbps(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000)}; }
constexpr Rate operator""_Gbps(unsigned long long n) { return {static_cast<std::int64_t>(n * 1'000'000'000)}; }

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// Rounds up, so that no link beats its rate. Wide division is slow: ports use a Serialiser instead.
constexpr Time wire_time(Bytes size, Rate rate) {
  const __int128_t time = (__int128_t{size.count} * 8 * (1_s).count + rate.count - 1) / rate.count;
  return time < never.count ? Time{static_cast<std::int64_t>(time)} : never;
}

// What a link carries in a time, rounded up.
constexpr Bytes bytes_in(Time time, Rate rate) {
  const std::int64_t divisor = 8 * (1_s).count;
  return {static_cast<std::int64_t>((__int128_t{time.count} * rate.count + divisor - 1) / divisor)};
}

constexpr double microseconds(Time time) { return time / 1_us; }
constexpr double gbps(Rate rate) { return rate / 1_Gbps; }
constexpr double gbps(Bytes size, Time time) {
  return time.count > 0 ? static_cast<double>(size.count) * 8000 / static_cast<double>(time.count) : 0;
}

}  // namespace nodrop
