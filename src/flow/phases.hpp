#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "flow/link_lists.hpp"
#include "flow/memo.hpp"
#include "flow/phase_plan.hpp"
#include "host/host.hpp"

namespace nodrop {

// Collectives, and messages that recur. A call is followed message by message, or as tied flows, until it is known how
// long its kind takes among as many neighbours. From then on it is replayed: it takes that time, and moves no fluid.
// A replay that meets anything which is being followed turns into flows for the rest of its time.
class Phases {
 public:
  struct Totals {
    std::int64_t replays = 0;
    std::int64_t replaying = 0;  // on the network, now
    std::int64_t replayed_collectives = 0;
    std::int64_t unfollowed_messages = 0;
    Time horizon;
    bool may_drift = false;  // some calls could fall out of step
  };
  // A recurring message, as its host knows it.
  struct Send {
    HostId from = no_id;
    HostId to = 0;
    std::uint32_t handle = 0;
    Notice notice;
  };
  using FindHost = std::function<EndpointClient&(HostId)>;

  Phases(const Model& model, Fluid& fluid, Agenda& agenda, HostSurroundings& around, FindHost host);

  // Only these hosts run. A call with other members too lasts as long as it does alone, at least.
  void keep_to(const std::vector<HostId>& hosts);

  // As an Endpoint's.
  bool join(HostId host, std::uint32_t entry, const PhaseCall& phase, std::uint64_t token);
  void leave(std::uint32_t entry, std::uint64_t number, std::uint32_t member);
  std::optional<Endpoint::Posted> send(const Message& message, const Send& send);

  // Starts the work of a message that is no call.
  void post(WorkId id);

  // For works that belong to a call.
  bool is_edge(const Work& work) const { return !calls_[work.call].is_send(); }
  void on_arrived(WorkId id);
  void on_ended(const Work& work, bool delivered);

  void handle(const FlowEvent& event);

  // Before the network changes, or when a job leaves it: all that was learnt is void.
  void forget();

  // What replays have carried and delivered so far, and the flows of calls that have not ended.
  Bytes count_replays(std::vector<Fluid::Carried>& carried) const;
  void append_unfinished(std::vector<FlowRecord>& flows) const;

  void for_each_replayed_send(const std::function<void(const Send&, Bytes left)>& visit) const;

  Totals totals;

 private:
  struct Kind {
    PhaseCall::Shape shape = PhaseCall::Shape::messages;
    bool was_called = false;
    bool must_be_followed = false;  // next time
    std::uint32_t entry = 0;
    std::uint32_t members = 0;  // that run
    int last_crowding = 0;      // when it began
    std::shared_ptr<const PhasePlan> plan;
    std::shared_ptr<PhaseMemo> memo;  // comes with the plan
    std::uint64_t operation = 0;
    Time last_began = never;
    Time period;
    Time disturbed{-1};                      // when a stranger or another job last met it
    double uncounted = 0;                    // replays that the links' counters lack
    std::unique_ptr<Pattern> pattern;        // a collective's, from its second call on, or a pipeline's first
    Endpoint::Posted posted;                 // a send's
    std::span<const HostId> scale_up_users;  // if there is another entry that they could meet
  };
  enum class Mode : std::uint8_t { messages, flows, replay, ending };
  struct Member {
    HostId host = 0;
    std::uint64_t token = 0;
  };
  struct Call {
    Kind* kind = nullptr;
    std::shared_ptr<const PhasePlan> plan;
    Mode mode = Mode::messages;
    std::uint64_t key = 0;  // among the open calls; of a send, its connection's
    Send send;
    std::vector<Member> members;
    std::uint32_t joined = 0;
    std::uint32_t open = 0;  // members that have not left, or works that have not ended
    Time began = never;      // when the last member joined
    std::vector<Time> ends;  // as the memo has them

    bool is_on_links = false;
    bool is_unknown = false;  // it is followed in order to learn its time
    bool is_sample = true;    // its time can stand for others
    bool has_met_stranger = false;
    bool has_failed = false;
    bool stands_for_messages = false;  // it is a sample although it began as a replay
    std::size_t meetings = 0;          // with other calls, on its links
    int crowding = 0;                  // the most so far
    int recalled = -1;

    // Of a replay: the share that was done at `since`, and when it is due.
    double done = 0;
    Time since;
    Time due = never;
    Time least_time;

    bool is_send() const { return send.from != no_id; }
  };

  // phases.cpp
  Kind new_kind(std::uint32_t entry, const PhaseCall& phase) const;
  void lay_out(Kind& kind);
  void adopt(Kind& kind, PhasePlan plan);
  void begin(std::uint32_t id);
  void start_flows(std::uint32_t id, double done, Time time_left);
  bool is_recovering(const Call& call) const;
  void learn(Call& call);
  void note_bursts(const Call& call);
  void end(std::uint32_t id);
  FlowRecord record_of(const Call& call, const Work& work) const;

  // sends.cpp
  Kind* kind_of_send(const Message& message, const Send& send, const Connection& connection);
  bool is_busy(const PhasePlan& plan, std::uint64_t connection) const;
  void start_parts(std::uint32_t id, double done);
  void on_part_arrived(std::uint32_t id);
  void on_part_ended(std::uint32_t id, bool delivered);
  void on_replay_arrived(std::uint32_t id);
  void on_replay_acknowledged(std::uint32_t id);

  // replays.cpp
  bool can_replay(const Kind& kind, bool begins_now) const;
  bool has_plain_works() const { return fluid_.works.size() > own_works_; }
  bool has_stranger(LinkId link, std::uint32_t entry) const;
  HostId shared_scale_up(const Kind& kind, Time since) const;
  void enter_links(std::uint32_t id);
  void leave_links(std::uint32_t id);
  void meet_stranger(FlowId flow);
  void keep_replaying(std::uint32_t id);
  void follow_replay(std::uint32_t id);
  void end_replay(std::uint32_t id);
  FlowRecord record_of_replay(const Call& call) const;
  double share_done(const Call& call) const;
  void count(const PhasePlan& plan, double times, std::vector<Fluid::Carried>& carried) const;

  Time now() const { return agenda_.now(); }

  const Model& model_;
  Fluid& fluid_;
  Agenda& agenda_;
  HostSurroundings& around_;
  Tally& tally_;
  FindHost host_;
  std::vector<bool> is_absent_;  // by host, if any is
  std::size_t own_works_ = 0;    // those of calls
  FlatTable<Kind*> by_key_;
  std::deque<Kind> kinds_;
  std::unordered_map<std::uint64_t, std::shared_ptr<PhaseMemo>> memos_;  // by likeness
  FlatTable<std::uint32_t> open_calls_;                                  // by entry and number
  RecordPool<Call> calls_;
  LinkLists on_link_;
  struct Ending {
    Member member;
    std::uint32_t entry = 0;
  };
  RecordPool<Ending> endings_;
  std::uint64_t serial_ = std::uint64_t{1} << 62;  // above those of messages
  std::vector<std::uint32_t> met_;
};

}  // namespace nodrop
