#pragma once

namespace nodrop::testing {

// The sanitizers' builds are ten times slower, so the longest property tests draw fewer cases there.
#ifdef NDEBUG
constexpr bool is_optimised = true;
#else
constexpr bool is_optimised = false;
#endif

}  // namespace nodrop::testing
