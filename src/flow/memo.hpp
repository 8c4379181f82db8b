#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/units.hpp"

namespace nodrop {

// How long the calls of one kind have taken, by how crowded their links were.
class PhaseMemo {
 public:
  // By member, from when the last one joined; or one for all; or a message's arrival and then its ACK's.
  using Ends = std::span<const Time>;

  struct Sample {
    Ends ends;
    Time began;
    Time settling;            // how long congestion takes to settle, if it met any
    bool is_exact = false;    // it met nothing
    std::int64_t fewest = 0;  // calls that must be seen first
  };

  // How many other calls share how many of a call's links, in steps that double.
  static int crowding(std::size_t meetings, std::size_t links);

  // The least crowding, from this one on, that calls have had. -1 unless their time is known well.
  int known_from(int crowding) const;

  Time least_time() const { return least_time_; }  // of the calls whose time is known, if any is

  // The samples in turn, so that their spread stays. Valid until the next `add`.
  Ends recall(int crowding);

  void note_followed() { owed_ = std::max<std::int64_t>(owed_ - 1, 0); }

  // Calls of this crowding are to be followed until they are known.
  void want(int crowding) { level_at(crowding); }

  // Whether a replay that has become so crowded is to be learnt from as it is. At first the next call is followed
  // instead, but that one may never be as crowded.
  bool has_often_missed(int crowding) { return ++level_at(crowding).misses > 16; }

  // Messages overlap the calls before and after them, which a replay that has turned into flows does not. So the first
  // few times that happens, some more calls are followed.
  void note_turned() { owed_ += turns_++ < 4 ? 64 : 0; }
  bool is_owed_samples() const { return owed_ > 0; }

  void add(int crowding, const Sample& sample, Time period);

  // One sample is enough of calls that are so brief, beside the time from one to the next, that no error matters.
  void trust_brief(Time period);

 private:
  struct Level {
    int crowding = 0;
    bool is_known = false;
    std::uint32_t taken = 0;
    std::uint32_t next = 0;
    std::uint32_t misses = 0;
    Time first, first_end;   // of the first sample
    std::vector<Time> ends;  // of the later half of the samples, one after the other
  };

  Level& level_at(int crowding);
  void trust(Level& level, Time time);

  std::vector<Level> levels_;  // by rising crowding
  std::size_t width_ = 0;      // of a sample
  Time least_time_ = never;
  std::int64_t turns_ = 0;
  std::int64_t owed_ = 0;
};

}  // namespace nodrop
