#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/flat_table.hpp"
#include "fabric/routing/paths.hpp"
#include "host/application.hpp"
#include "host/endpoint.hpp"
#include "results/counters.hpp"
#include "results/flow_record.hpp"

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
  Tally& tally;
  std::vector<FlowRecord> ended_flows;  // until the run takes them
  std::vector<PortId> traced_ports;     // scratch, which spares an allocation for each message
};

// A message's queue pairs may take different paths. Alone on the fabric, it then lasts as long as a message of the
// returned size does on the first one's path.
Bytes size_on_first_path(HostSurroundings& around, HostId from, const Message& message, const Connection& connection);

// The software above a NIC: it runs the applications, splits messages over queue pairs and records flows.
class Host final : public EndpointClient, private HostServices {
 public:
  struct Program {
    std::uint32_t entry;
    std::unique_ptr<Application> application;
    Time finished = never;
    std::uint64_t transfers = 0;
  };

  // The endpoint may still be under construction.
  Host(HostId host, Endpoint& endpoint, HostSurroundings& surroundings);

  // In the order of the entries.
  void install(std::uint32_t entry, std::unique_ptr<Application> application, Time start);

  const std::vector<Program>& programs() const { return programs_; }
  const Program& program(std::uint32_t entry) const;
  void append_unfinished(std::vector<FlowRecord>& flows) const;

 private:
  struct Transfer {
    enum Role : std::uint8_t { unused, ordinary, read_request, read_response };

    FlowRecord record;
    std::uint64_t token = 0;   // of a request or response: the number of the READ
    std::uint64_t number = 0;  // among its entry's, so that no other entry and no timing can change its source ports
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
  Time now() const override { return endpoint_.now(); }
  void send(const Message& message) override;
  void wake_at(Time time, std::uint64_t token) override;
  void signal(HostId to, Time delay, std::uint64_t tag, std::int64_t value) override;
  ScaleUpPort& scale_up_port() override { return scale_up_port_.for_entry(entry_); }
  Time& drives_free_at() override { return drives_free_at_; }
  void reduce(std::uint32_t group, Bytes size, int priority, std::uint64_t token) override;
  bool join(const PhaseCall& call, std::uint64_t token) override { return endpoint_.join(entry_, call, token); }
  void leave(std::uint64_t number, std::uint32_t member) override { endpoint_.leave(entry_, number, member); }
  void finish() override;

  void on_completed(std::uint32_t handle, bool delivered) override;
  void on_notice(HostId from, const Notice& notice) override;
  void on_signal(HostId from, const Notice& notice) override;
  void on_wake() override;
  void on_phase_end(std::uint32_t entry, std::uint64_t token, bool delivered) override;
  Time scale_up_shared_until(std::uint32_t entry) const override { return scale_up_port_.used_by_others_until(entry); }

  Program* find(std::uint32_t entry);
  Application* enter(std::uint32_t entry);
  void set_alarm(Time at, Alarm::Type type, std::uint64_t token);
  std::uint32_t begin_transfer(const Message& message, Transfer::Role role);
  void post(const Message& message, std::uint32_t handle, Notice notice);
  void end_transfer(std::uint32_t handle);
  void on_read_answered(std::uint64_t serial, bool delivered);
  void answer_read(HostId from, const Notice& request);

  Endpoint& endpoint_;
  HostId id_;
  HostSurroundings& around_;
  std::vector<Program> programs_;
  std::uint32_t entry_ = 0;  // whose application is being called
  std::vector<Transfer> transfers_;
  std::vector<std::uint32_t> free_handles_;
  std::uint64_t serial_ = 0;
  std::vector<Alarm> alarms_;  // a heap
  std::uint64_t alarm_count_ = 0;
  ScaleUpPort scale_up_port_;
  Time drives_free_at_;
  FlatTable<std::uint16_t> parts_received_;
  FlatTable<std::uint32_t> open_reads_;  // their handles, by number
};

}  // namespace nodrop
