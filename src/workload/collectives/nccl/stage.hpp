#pragma once

#include <cstdint>
#include <vector>

#include "workload/collectives/group.hpp"

namespace nodrop {

// One end of a one-way connection between two stages, which may be on the same member.
struct StageLink {
  // Which chunks it carries. Only a link that carries every chunk to another member has a buffer, and so grants.
  enum Chunks : std::uint8_t { every, first, last };

  CollectiveGroup::Member peer = 0;
  std::uint32_t peer_stage = 0;           // its id
  Bytes size;                             // at the sender: of all its messages, with the protocol's flags
  CollectiveGroup::Member relay = no_id;  // the member whose NIC the sender takes by PXN
  Chunks chunks = every;

  // Its messages are as equal as whole bytes allow, with the larger ones first.
  Bytes message(std::int64_t index, std::int64_t count) const {
    return size / count + Bytes{index < size.count % count ? 1 : 0};
  }
};

// What some threads of one of NCCL's channels do in a call. For each chunk they wait until every source has brought it
// and every sink has room for it, work on it, and pass it on.
struct Stage {
  std::uint32_t id = 0;
  std::uint32_t channel = 0;
  std::int64_t chunks = 0;  // none for a stage that this member does not have
  std::int64_t lead = 0;    // in a ring, chunks that it sends before it receives any
  std::int64_t window = 8;  // chunks that a receiver has room for
  Time step;                // for one chunk
  Time last_step;           // in a ring, for a chunk that it does not pass on
  Time first_out;           // from the start of a step until a peer in the domain can start on its chunk
  Bytes switched;           // in all: what passes its scale-up port, each way, apart from its links
  std::vector<StageLink> sources, sinks;
};

}  // namespace nodrop
