#pragma once

#include "nodrop/v1.hpp"

namespace nodrop {
using namespace v1;
}
