#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace nodrop {

// Hands out objects that never move, most recently returned first so that they are still in cache. T has a member
// `T* next`, which the pool uses while it holds the object. An object comes back as it was left.
template <class T, std::size_t BlockSize>
class Pool {
 public:
  T* take() {
    if (free_ == nullptr) [[unlikely]]
      grow();
    T* item = free_;
    free_ = item->next;
    ++in_use_;
    return item;
  }

  const T* peek() const { return free_; }  // what `take` gives next, or null

  void give(T* item) {
    item->next = free_;
    free_ = item;
    --in_use_;
  }

  std::size_t in_use() const { return in_use_; }

 private:
  [[gnu::noinline]] void grow() {
    T* block = blocks_.emplace_back(new T[BlockSize]).get();
    in_use_ += BlockSize;
    for (std::size_t i = BlockSize; i > 0; --i) give(&block[i - 1]);
  }

  T* free_ = nullptr;
  std::size_t in_use_ = 0;
  std::vector<std::unique_ptr<T[]>> blocks_;
};

}  // namespace nodrop
