#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "nic/flow_record.hpp"
#include "nic/nic.hpp"

namespace nodrop {

// What hosts need to know of a traffic entry.
struct EntryPlan {
  struct Reduction {
    std::uint32_t group;  // across all entries
    std::int64_t slots;
    std::map<HostId, PortIndex> ports;
  };

  const Channel* channel;
  Time least_signal_delay;
  std::vector<Reduction> reductions;
};

// What all hosts of one partition share.
struct HostSurroundings {
  const Fabric& fabric;
  const Paths& paths;
  const std::vector<EntryPlan>& entries;
  Time control_delay;
  Workspace& workspace;
  std::vector<FlowRecord> ended_flows;  // until the simulation takes them
  std::vector<PortId> traced_ports;     // scratch, which spares an allocation for each message
};

// The oldest message of a queue pair, as an approximate run sees it.
struct LongMessage {
  Packet head;
  std::int64_t sent;   // packets of the queue pair
  Time last_sent;      // on the engine's clock
  std::int64_t spare;  // packets that it can be shortened by
};

// What hosts are doing, apart from what recurs.
struct HostSurvey {
  std::vector<LongMessage> messages;
  Time next_alarm = never;
  std::map<std::uint64_t, double> slowed;  // rates that congestion control has lowered, by queue pair, recurring or not
  std::map<HostId, double> held;           // packets in the NIC of a host that is slower than its link
  bool has_window = false;                 // some congestion control limits what is in flight
};

// A NIC and the software above it: it runs the applications, splits messages over queue pairs and records flows.
class Host final : private NicClient, private HostServices {
 public:
  struct Program {
    std::uint32_t entry;
    std::unique_ptr<Application> application;
    Time finished = never;
    Time last_signal;  // when it arrives, on the engine's clock
  };

  Host(HostId host, const AlgorithmSet& algorithms, HostSurroundings& surroundings);

  Nic& nic() { return nic_; }
  const Nic& nic() const { return nic_; }

  // Through Engine::act, in the order of the entries.
  void install(std::uint32_t entry, std::unique_ptr<Application> application, Time start);

  const std::vector<Program>& programs() const { return programs_; }
  void append_unfinished(std::vector<FlowRecord>& flows) const;

  // host_skips.cpp: for an approximate run, whose clock is ahead of the engine's by all that it has skipped. What
  // recurs stands for a later one of its kind after a skip, so it keeps its distance from the present.
  using Recurs = std::function<bool(std::uint32_t entry, std::uint64_t token)>;
  void survey(const Recurs& recurs, HostSurvey& survey) const;
  void shorten(const LongMessage& message, std::int64_t packets);
  void count_skipped(Bytes sent_and_delivered);
  // Through Engine::act. Queue pairs that have sent nothing after `quiet_since` count as idle through the skip.
  void skip(Time time, const Recurs& recurs, Time quiet_since);

 private:
  struct Transfer {
    enum Role : std::uint8_t { unused, ordinary, read_request, read_response };

    FlowRecord record;
    std::uint64_t token = 0;  // of a request or response: the number of the READ
    std::uint32_t parts_left = 0;
    Role role = unused;
    bool failed = false;
  };
  struct Alarm {
    enum Type : std::uint8_t { start, wake, failure };

    Time at;
    std::uint64_t order;
    std::uint64_t token;
    std::uint32_t entry;
    Type type;

    bool operator>(const Alarm& other) const { return at > other.at || (at == other.at && order > other.order); }
  };

  HostId id() const override { return id_; }
  Time now() const override { return around_.workspace.context.now() + skipped_; }
  void send(const Message& message) override;
  void wake_at(Time time, std::uint64_t token) override;
  void signal(HostId to, Time delay, std::uint64_t tag, std::int64_t value) override;
  void reduce(std::uint32_t group, Bytes size, int priority, std::uint64_t token) override;
  void finish() override;

  void on_completed(std::uint32_t handle, bool delivered) override;
  void on_notice(HostId from, const Notice& notice) override;
  void on_signal(HostId from, const Notice& notice) override;
  void on_wake() override;

  Application* enter(std::uint32_t entry);
  void set_alarm(Time at, Alarm::Type type, std::uint64_t token);
  std::uint32_t begin_transfer(const Message& message, Transfer::Role role);
  void post(const Message& message, std::uint32_t handle, Notice notice);
  void end_transfer(std::uint32_t handle);
  void send_signal(HostId to, Time delay, const Notice& notice);
  void on_read_answered(std::uint64_t serial, bool delivered);
  void answer_read(HostId from, const Notice& request);

  Nic nic_;
  HostId id_;
  HostSurroundings& around_;
  const AlgorithmSet& algorithms_;
  std::vector<Program> programs_;
  std::uint32_t entry_ = 0;  // whose application is being called
  std::vector<Transfer> transfers_;
  std::vector<std::uint32_t> free_handles_;
  std::uint64_t serial_ = 0;
  std::vector<Alarm> alarms_;  // a heap
  std::uint64_t alarm_count_ = 0;
  Time skipped_;
  FlatTable<std::uint16_t> parts_received_;
  FlatTable<std::uint32_t> open_reads_;  // their handles, by number
};

}  // namespace nodrop
