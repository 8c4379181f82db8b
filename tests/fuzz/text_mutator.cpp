// Most readers take lines of words, which changes to single bytes seldom keep whole.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "core/random.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace nodrop::testing {
namespace {

// The ends of the integer types and of the stated limits.
constexpr auto edge_numbers = std::to_array<const char*>({"0",
                                                          "1",
                                                          "2",
                                                          "7",
                                                          "8",
                                                          "63",
                                                          "64",
                                                          "255",
                                                          "256",
                                                          "65535",
                                                          "65536",
                                                          "1000000",
                                                          "2000000",
                                                          "1000000000",
                                                          "2147483647",
                                                          "4294967296",
                                                          "10000000000000",
                                                          "100000000000000",
                                                          "1000000000000000",
                                                          "9223372036854775807",
                                                          "-1",
                                                          "0.5",
                                                          "1e-30",
                                                          "1e300",
                                                          "nan"});

struct Piece {
  std::size_t start, size;
};

// From a random place, out to the nearest of `ends` on each side.
Piece random_piece(const std::string& text, const char* ends, Random& random) {
  const std::size_t start = text.find_last_of(ends, random.below(text.size())) + 1;
  return {start, std::min(text.find_first_of(ends, start), text.size()) - start};
}

void change_text(std::string& text, Random& random) {
  const bool by_lines = random.chance(0.4);
  const char* ends = by_lines ? "\n" : "\n\t ,;:=\"[]{}";
  const Piece piece = random_piece(text, ends, random), other = random_piece(text, ends, random);
  const std::size_t digit = text.find_first_of("0123456789", piece.start);
  if (digit != std::string::npos && random.chance(0.5)) {
    text.replace(digit, text.find_first_not_of("0123456789", digit) - digit,
                 edge_numbers[random.below(edge_numbers.size())]);
  } else if (random.chance(0.3)) {
    text.erase(piece.start, piece.size + (by_lines ? 1 : 0));
  } else {
    text.replace(piece.start, by_lines ? 0 : piece.size, text.substr(other.start, other.size + (by_lines ? 1 : 0)));
  }
}

}  // namespace
}  // namespace nodrop::testing

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  nodrop::Random random(seed);
  std::string text(data, data + size);
  if (text.empty() || text.find('\0') != std::string::npos || random.chance(0.3)) {
    return LLVMFuzzerMutate(data, size, room);
  }
  nodrop::testing::change_text(text, random);
  text.resize(std::min(text.size(), room));
  std::ranges::copy(text, data);
  return text.size();
}
// NOLINTEND(readability-identifier-naming)
