#include "flow/fluid/backlog.hpp"

#include <algorithm>
#include <utility>

namespace nodrop {

void Backlog::push(const std::vector<Load>& loads) {
  constexpr double finest_layer = 1.0 / 8;  // of the queue
  if (layers_.empty() || layers_.back().bytes >= finest_layer * bytes_) layers_.emplace_back();
  Layer& layer = layers_.back();
  layer.loads.resize(loads.size());
  by_place_.resize(loads.size());
  double sum = 0;
  for (std::size_t place = 0; place < loads.size(); ++place) {
    layer.loads[place].bytes += loads[place].bytes;
    layer.loads[place].marked += loads[place].marked;
    by_place_[place] += loads[place].bytes;
    sum += loads[place].bytes;
  }
  layer.bytes += sum;
  bytes_ += sum;
}

void Backlog::pop(double bytes, std::vector<Load>& loads) {
  auto layer = layers_.begin();
  for (; layer != layers_.end(); ++layer) {
    const double share = layer->bytes <= bytes ? 1 : bytes / layer->bytes;
    for (std::size_t place = 0; place < layer->loads.size(); ++place) {
      Load& load = layer->loads[place];
      const Load out{share * load.bytes, share * load.marked};
      load = {load.bytes - out.bytes, load.marked - out.marked};
      loads[place] = {loads[place].bytes + out.bytes, loads[place].marked + out.marked};
      by_place_[place] = std::max(by_place_[place] - out.bytes, 0.0);
    }
    const double out = share * layer->bytes;
    layer->bytes -= out;
    bytes_ -= out;
    bytes -= out;
    if (share < 1) break;
  }
  layers_.erase(layers_.begin(), layer);
  forget_if_empty();
}

void Backlog::drop(std::size_t place) {
  if (place >= by_place_.size()) return;
  by_place_[place] = bytes_ = 0;
  for (Layer& layer : layers_) {
    if (place < layer.loads.size()) layer.bytes -= std::exchange(layer.loads[place], {}).bytes;
    bytes_ += layer.bytes = std::max(layer.bytes, 0.0);
  }
  forget_if_empty();
}

void Backlog::move(std::size_t last_place, std::size_t to) {
  if (last_place >= by_place_.size()) return;
  by_place_[to] = by_place_[last_place];
  by_place_.pop_back();
  for (Layer& layer : layers_) {
    if (last_place >= layer.loads.size()) continue;
    layer.loads[to] = layer.loads[last_place];
    layer.loads.pop_back();
  }
}

void Backlog::forget_if_empty() {
  constexpr double rounding = 1e-4;
  if (!layers_.empty() && bytes_ > rounding) return;
  layers_.clear();
  by_place_.clear();
  bytes_ = 0;
}

}  // namespace nodrop
