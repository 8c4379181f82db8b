#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "workload/collectives/plan.hpp"
#include "workload/reporting.hpp"
#include "workload/steps/courier.hpp"
#include "workload/steps/ledger.hpp"

namespace nodrop {

// Carries out one rank's steps. On a host without a rank it only relays.
class RankRunner final : public Courier, public Reporting {
 public:
  RankRunner(const Job& job, HostId self);

  void start(HostServices& host) override;
  std::string waiting_for() const override;

  const Ledger& ledger() const { return ledger_; }
  void pass_results(Archive& archive) override { archive(ledger_); }

  // The rest is for an approximate run, between windows: rank_skips.cpp.

  // A pipeline is a collective with many rounds that are alike. This is one member's part in one of its channels.
  struct PipelineState {
    std::uint32_t group;
    std::uint64_t call;
    std::uint32_t channel;
    std::uint64_t kind;  // the same for calls that move the same data
    std::uint32_t task;
    std::int64_t stride;
    bool keeps_step;
    std::int64_t spare = INT64_MAX;  // rounds that can be skipped
    std::int64_t strands = 0;
    Pace pace;  // of the rounds that were simulated, on the engine's clock
  };
  struct CycleState {
    std::int64_t spare = 0;  // periods that can be skipped
    std::int64_t acts = 0;   // in the last period; 0 for a rank that only waits meanwhile
    Time last_period;
    Pace pace;
  };

  void approximate(Pulse& pulse);  // before the start
  void append_pipelines(std::vector<PipelineState>& states) const;
  CycleState cycle_state(std::size_t cycle) const;  // once it has lapped

  // Both return what the skipped part would have sent.
  Sent skip_rounds(std::uint32_t id, std::uint32_t channel, std::int64_t count, Time now);
  Sent skip_periods(std::size_t cycle, std::int64_t count, Time time, Time now);
  void skip_steady_time(Time time);

 private:
  struct Strand {
    std::int64_t next_round = 0;
    std::uint32_t awaited = 0;  // arrivals
    std::uint32_t unacknowledged = 0;
    std::uint32_t last_sends = 0;
    bool has_transfers = false;
    Pace simulated;
  };

  // A step from when it is ready until it ends, which for one in the background may be after its block has gone.
  struct Task {
    Step step;
    std::int64_t block = 0;
    std::uint32_t index = 0;
    Time began;
    std::uint64_t key = 0;  // of a collective: the same on every member
    std::unique_ptr<CollectivePlan> plan;
    std::vector<Strand> strands;
    std::uint32_t strands_left = 0;
    bool is_pipeline = false;
  };

  struct Totals {
    Time time;
    std::int64_t acts = 0;
    Sent sent;
    Ledger::Totals ledger;

    void add(const Totals& other, std::int64_t times);
  };
  struct Laps {  // through the periods of one cycle
    bool inside = false;
    Stretch stretch;
    std::optional<Totals> began;  // the running one
    Totals last;
    Pace done;
  };
  struct KnownCall {
    int simulated = 0;
    Time shortest = never;
  };

  void on_done(HostServices& host, std::uint64_t waiter) override;
  void on_arrival(HostServices& host, const Envelope& envelope) override;

  void on_cue(HostServices& host, std::uint64_t what, std::int64_t value) override;

  void proceed(HostServices& host);
  bool turn_to_next_block(HostServices& host);
  void open_block();
  void release(std::uint32_t index);
  void satisfy_dependents(const Task& task, bool of_start);
  void begin(HostServices& host, std::uint32_t id);
  void end(HostServices& host, std::uint32_t id);
  void launch(HostServices& host, std::uint32_t id);
  void advance(HostServices& host, std::uint32_t id, std::uint32_t strand);

  Totals totals(Time now) const;
  void count_acts(std::int64_t count, Time now);
  void count_laps(Time now);
  bool reuse_collective(HostServices& host, std::uint32_t id);
  void remember_collective(const Task& task, Time now);
  void on_member_ready(HostServices& host, Time since, Time shortest);
  void end_reused_after(HostServices& host, Time time);

  std::string describe(const Envelope& wanted, std::uint64_t waiter) const;
  std::string describe_cycle() const;

  const Rank rank_;
  Ledger ledger_;
  Matcher matcher_;
  bool started_ = false;
  bool finished_ = false;

  std::shared_ptr<const Block> block_;
  std::int64_t block_index_ = -1;
  bool block_is_open_ = true;
  std::size_t block_left_ = 0;                  // steps that have not ended or, in the background, are not yet ready
  std::vector<std::uint32_t> unmet_;            // by step: dependencies
  std::vector<std::uint32_t> first_dependent_;  // by step, and one more: into dependents_
  std::vector<std::uint32_t> dependents_;       // into the block's dependencies
  std::vector<std::uint32_t> call_numbers_;     // by step: how many collectives of its group and tag came before it
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> calls_;

  RecordPool<Task> tasks_;
  std::vector<std::uint32_t> runnable_;
  std::map<std::uint32_t, std::list<std::uint32_t>> streams_;  // the first task of each is running
  CollectivePlan::Round round_;

  std::int64_t acts_ = 0;
  std::vector<Laps> laps_;                // by cycle
  std::vector<std::uint32_t> pipelines_;  // tasks
  std::map<std::pair<CollectiveOp, Bytes>, KnownCall> known_calls_;
  std::uint32_t reused_task_ = no_id;
  std::uint32_t members_ready_ = 0;  // the group's first member gathers these three
  Time last_member_ready_;
  Time shortest_of_members_ = never;
};

}  // namespace nodrop
