#pragma once

#include "core/units.hpp"

namespace nodrop {

// Of each cell of a scheduled fabric, whose links have no preamble or gap.
constexpr Bytes cell_header{8};

}  // namespace nodrop
