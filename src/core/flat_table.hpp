#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/random.hpp"

namespace nodrop {

// A hash table in one array, for state that packets look up by flow. Adding or erasing moves other entries.
// Its order depends only on the keys and on the order of the calls.
template <class T>
class FlatTable {
 public:
  std::size_t size() const { return size_; }

  T* find(std::uint64_t key) {
    if (size_ == 0) return nullptr;
    Slot& slot = slots_[locate(key)];
    return slot.key == key ? &slot.value : nullptr;
  }

  // Only a small table is worth it.
  void prefetch() const {
    if (size_ == 0 || slots_.size() > 4) return;
    for (const Slot& slot : slots_) __builtin_prefetch(&slot);
    __builtin_prefetch(&slots_.back().value + 1);
  }

  T& operator[](std::uint64_t key) {
    if (T* value = find(key)) return *value;
    if (2 * ++size_ > slots_.size()) grow();
    Slot& slot = slots_[locate(key)];
    slot.key = key;
    return slot.value;
  }

  void erase(std::uint64_t key) {
    if (find(key) == nullptr) return;
    std::size_t hole = locate(key);
    for (std::size_t i = (hole + 1) & mask_; slots_[i].key != unused; i = (i + 1) & mask_) {
      const bool probed_past_hole = ((i - home(slots_[i].key)) & mask_) >= ((i - hole) & mask_);
      if (probed_past_hole) slots_[std::exchange(hole, i)] = std::move(slots_[i]);
    }
    slots_[hole] = {};
    --size_;
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (Slot& slot : slots_) {
      if (slot.key != unused) visit(slot.key, slot.value);
    }
  }

  template <class Test>
  void erase_if(Test test) {
    std::vector<std::uint64_t> keys;
    for_each([&](std::uint64_t key, T& value) {
      if (test(value)) keys.push_back(key);
    });
    for (const std::uint64_t key : keys) erase(key);
  }

 private:
  static constexpr std::uint64_t unused = UINT64_MAX;  // not a valid key
  struct Slot {
    std::uint64_t key = unused;
    T value{};
  };

  std::size_t home(std::uint64_t key) const { return ((key ^ key >> 29) * golden_gamma >> 36) & mask_; }

  std::size_t locate(std::uint64_t key) const {
    std::size_t i = home(key);
    while (slots_[i].key != key && slots_[i].key != unused) i = (i + 1) & mask_;
    return i;
  }

  void grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 2 : 2 * slots_.size()));
    mask_ = slots_.size() - 1;
    for (Slot& slot : old) {
      if (slot.key != unused) slots_[locate(slot.key)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  std::uint32_t mask_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace nodrop
