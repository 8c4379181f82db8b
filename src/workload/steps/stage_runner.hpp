#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/flat_table.hpp"
#include "workload/collectives/nccl/nccl_plan.hpp"
#include "workload/steps/courier.hpp"

namespace nodrop {

// One member's call of a collective.
struct CollectiveOrder {
  std::uint32_t group = 0;  // from Job::add_group
  CollectiveCall call;
  std::uint64_t number = 0;  // the same on every member, and for no other call of the job
  int priority = 0;
};

// Runs one member's stages of NCCL's calls. A receiver grants each chunk once it has a slot for it. A grant takes the
// delay of the idle path, and no packet.
class StageRunner : public Courier {
 protected:
  struct Awaited {
    Envelope envelope;
    std::uint32_t waiter;
    std::size_t others;
  };

  using Courier::Courier;

  // Tokens and topics of its own, which it must be given.
  static bool is_stage_token(std::uint64_t token) { return token >> 63 != 0; }
  void on_stage_done(HostServices& host, std::uint64_t token);
  void on_stage_arrival(HostServices& host, const Envelope& envelope);

  void start_stages(HostServices& host, const CollectiveOrder& order, std::uint32_t waiter);
  std::optional<Awaited> awaited_chunk() const;

  virtual void on_ended(HostServices& host, std::uint32_t waiter) = 0;

 private:
  struct LinkState {
    std::int64_t count = 0;  // of a source, chunks that have arrived; of a sink, grants
    Time grant_delay;
    HostId nic = no_id;
  };
  struct Running {
    Stage stage;
    std::vector<LinkState> links;  // the sources, and then the sinks
    std::int64_t steps_done = 0;
    bool is_working = false;
    bool is_prepared = false;  // its next chunk is in the buffer already
  };
  struct Call {
    CollectiveOrder order;
    std::uint32_t waiter = 0;
    CollectiveGroup::Member member = 0;
    std::unique_ptr<const NcclPlan> plan;
    std::uint32_t next_wave = 0;
    std::vector<Running> stages;
    std::size_t stages_left = 0;
    std::int64_t unacknowledged = 0;
  };
  // Where chunks or grants from one host on one topic go. Some come before their call has begun.
  struct Inbox {
    std::int64_t early = 0;
    std::uint32_t call = no_id, stage = 0, link = 0;
  };

  void launch(HostServices& host, std::uint32_t id);
  void go_on(HostServices& host, std::uint32_t id);
  void open(HostServices& host, std::uint32_t id, std::uint32_t index);
  bool can_step(const Call& call, const Running& running) const;
  void try_step(HostServices& host, std::uint32_t id, std::uint32_t index);
  void end_step(HostServices& host, std::uint32_t id, std::uint32_t index);

  template <class Visit>
  void for_each_inbox(const Call& call, const Stage& stage, Visit visit) const;

  RecordPool<Call> calls_;
  FlatTable<Inbox> inboxes_;
};

}  // namespace nodrop
