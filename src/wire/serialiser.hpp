#pragma once

#include <cstdint>

#include "core/units.hpp"

namespace nodrop {

// Turns bytes into time at a rate with one multiplication. Fractions of a picosecond are carried from frame to frame,
// so an odd rate gathers no drift.
class Serialiser {
 public:
  Serialiser() = default;
  explicit Serialiser(double bits_per_second) { set_rate(bits_per_second); }

  // From 1 Mb/s up, so that 16 bits of bytes cannot overflow.
  void set_rate(double bits_per_second) {
    const double exact = 8e12 * (1 << fraction_bits) / bits_per_second;
    per_byte_ = static_cast<std::uint64_t>(exact);
    if (static_cast<double>(per_byte_) < exact) ++per_byte_;
  }

  Time take(std::uint32_t bytes) {
    const std::uint64_t total = bytes * per_byte_ + carry_;
    carry_ = total & ((1 << fraction_bits) - 1);
    return {static_cast<std::int64_t>(total >> fraction_bits)};
  }

  Time time_of(std::int64_t bytes) const {
    return {static_cast<std::int64_t>(static_cast<__int128_t>(bytes) * per_byte_ >> fraction_bits)};
  }

 private:
  static constexpr int fraction_bits = 24;

  std::uint64_t per_byte_ = 0;
  std::uint32_t carry_ = 0;
};

}  // namespace nodrop
