#pragma once

#include <string>
#include <vector>

namespace nodrop {

struct Table {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;

  // Aligned for a terminal; columns of figures go to the right.
  std::string text(const std::string& indent = "") const;
  std::string markdown() const;
  std::string csv() const;
};

}  // namespace nodrop
