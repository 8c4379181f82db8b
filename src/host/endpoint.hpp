#pragma once

#include <functional>
#include <optional>

#include "core/ids.hpp"
#include "core/notice.hpp"
#include "core/units.hpp"
#include "fabric/routing/udp_ports.hpp"
#include "host/phase.hpp"
#include "scenario/channel.hpp"

namespace nodrop {

// What one queue pair is asked to send.
struct WorkRequest {
  HostId to = 0;  // or a reduction group
  Bytes size;
  int priority = 0;
  Verb verb = Verb::write;
  std::uint64_t key = 0;  // names the connection, and gives it its source port
  bool long_lived = false;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = roce_port;
  const Channel* channel = nullptr;  // null for no congestion control
  std::int64_t reduction_slots = 0;  // for a contribution: how many packets the switches have room for
  PortIndex reduction_port = 0;
  Notice notice;
  std::uint32_t handle = 0;
};

class EndpointClient {
 public:
  virtual void on_completed(std::uint32_t handle, bool delivered) = 0;
  virtual void on_notice(HostId from, const Notice& notice) = 0;
  virtual void on_signal(HostId from, const Notice& notice) = 0;
  virtual void on_wake() = 0;
  virtual void on_phase_end(std::uint32_t entry, std::uint64_t token, bool delivered) = 0;

  // The end of the last turn that any other entry has taken at the host's scale-up port.
  virtual Time scale_up_shared_until(std::uint32_t entry) const = 0;

 protected:
  ~EndpointClient() = default;
};

// One host's NIC, in any engine. No call calls the client back before it returns.
class Endpoint {
 public:
  struct Posted {
    Time idle_time;  // of a message of `whole_size` on this path
    std::uint32_t entropy = 0;
  };

  virtual Time now() const = 0;

  // Nothing if the destination cannot be reached, now or later.
  virtual std::optional<Posted> post(const WorkRequest& request, Bytes whole_size) = 0;

  // Offers the engine a recurring message with all its parts, each of which then completes as if it had been posted.
  virtual std::optional<Posted> post_whole(const Message& /*message*/, const Notice& /*notice*/,
                                           std::uint32_t /*handle*/) {
    return std::nullopt;
  }

  // Each call brings one on_wake.
  virtual void wake_at(Time time) = 0;

  // Reaches another host's on_signal with no packet.
  virtual void signal(HostId to, Time delay, const Notice& notice) = 0;

  // As those of HostServices.
  virtual bool join(std::uint32_t /*entry*/, const PhaseCall& /*call*/, std::uint64_t /*token*/) { return false; }
  virtual void leave(std::uint32_t /*entry*/, std::uint64_t /*number*/, std::uint32_t /*member*/) {}

  virtual void for_each_unacknowledged(const std::function<void(std::uint32_t handle, Bytes)>& visit) const = 0;

 protected:
  ~Endpoint() = default;
};

}  // namespace nodrop
