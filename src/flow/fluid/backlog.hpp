#pragma once

#include <cstddef>
#include <vector>

namespace nodrop {

// Some bytes, and those of them that carry a mark.
struct Load {
  double bytes = 0;
  double marked = 0;
};

// What waits at a link, first in, first out. So a flow that joins a long queue gets no mark before its first byte has
// gone through, and one that has been cut gets none for long after. Flows are known by their places on the link. Bytes
// that came at about the same time are a layer, and leave evenly.
class Backlog {
 public:
  double bytes() const { return bytes_; }
  double bytes_of(std::size_t place) const { return place < by_place_.size() ? by_place_[place] : 0; }

  // `loads` is by place.
  void push(const std::vector<Load>& loads);

  // Adds the oldest bytes to `loads`, which has room for every place.
  void pop(double bytes, std::vector<Load>& loads);

  void drop(std::size_t place);
  void move(std::size_t last_place, std::size_t to);  // which has been dropped

 private:
  struct Layer {
    double bytes = 0;
    std::vector<Load> loads;  // by place, up to the last that there was
  };

  void forget_if_empty();

  std::vector<Layer> layers_;  // the oldest first
  std::vector<double> by_place_;
  double bytes_ = 0;
};

}  // namespace nodrop
