#pragma once

#include <poll.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.hpp"

namespace nodrop {

// Where a host's real frames come from and go to. No call blocks. What a device made goes away with it.
class Device {
 public:
  virtual ~Device() = default;

  // What to wait for, and what came of it.
  virtual pollfd interest(bool /*reading*/) const { return {.fd = -1}; }
  virtual void on_ready(short /*events*/) {}

  virtual bool may_have_frames() const = 0;
  virtual bool read(std::string& frame) = 0;

  // False if the endpoint did not take it.
  virtual bool write(std::string_view frame) = 0;
  virtual void flush() {}
  virtual Bytes unwritten() const { return {}; }

  virtual void set_carrier(bool /*on*/) {}

  // Rises each time an endpoint connects.
  virtual int connections() const { return 1; }

  // Frames that the endpoint sent and nobody read in time, and that it never got although write() took them.
  virtual std::int64_t lost_unread() { return 0; }
  virtual std::int64_t lost_unwritten() const { return 0; }
};

struct TapSettings {
  std::uint64_t mac = 0;
  int mtu = 0;
  std::uint32_t address = 0;
  std::vector<std::uint32_t> reachable;  // the addresses to route through it
};

// These throw std::system_error.

// A device with the host's address and routes, in a named network namespace, which is made if there is none.
std::unique_ptr<Device> namespace_device(const std::string& name, const TapSettings& settings);

// A new device in this namespace, up but with no address.
std::unique_ptr<Device> tap_device(const std::string& name, const TapSettings& settings);

// A Unix socket for QEMU's `-netdev stream`, which takes one guest at a time.
std::unique_ptr<Device> guest_device(const std::string& path);

// What a simulated host makes of real frames: it answers pings.
std::unique_ptr<Device> echo_device();

}  // namespace nodrop
