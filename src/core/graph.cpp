#include "core/graph.hpp"

#include <algorithm>

namespace nodrop {

std::vector<std::uint32_t> find_cycle(const Graph& graph) {
  std::vector<std::size_t> edges_tried(graph.size());
  std::vector<bool> on_path(graph.size());
  std::vector<std::uint32_t> path;
  for (std::uint32_t root = 0; root < graph.size(); ++root) {
    path = {root};
    while (!path.empty()) {
      const std::uint32_t vertex = path.back();
      on_path[vertex] = edges_tried[vertex] < graph[vertex].size();
      if (!on_path[vertex]) {
        path.pop_back();
        continue;
      }
      const std::uint32_t next = graph[vertex][edges_tried[vertex]++];
      if (on_path[next]) return {std::ranges::find(path, next), path.end()};
      path.push_back(next);
    }
  }
  return {};
}

}  // namespace nodrop
