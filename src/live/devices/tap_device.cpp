#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "core/text.hpp"
#include "fabric/network.hpp"
#include "live/devices/device.hpp"
#include "live/devices/network_namespace.hpp"

namespace nodrop {
namespace {

// A TAP device cannot slow its senders: what does not fit in this queue is lost.
constexpr int kernel_queue_frames = 16'384;

sockaddr socket_address(std::uint32_t address) {
  const sockaddr_in internet{.sin_family = AF_INET, .sin_addr = {htonl(address)}};
  sockaddr generic{};
  std::memcpy(&generic, &internet, sizeof internet);
  return generic;
}

// The settings of one device in the current namespace. The socket is only a handle for them, and is never bound.
class Interface {
 public:
  explicit Interface(std::string name)
      : name_(std::move(name)), socket_(must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket")) {}

  void set_number(unsigned long request, int number, const char* what) {
    ifreq change{};
    change.ifr_mtu = number;  // shares its place with every other number
    call(request, change, what);
  }

  void set_address(unsigned long request, const sockaddr& address) {
    ifreq change{};
    change.ifr_addr = address;
    call(request, change, "address");
  }

  void bring_up() {
    ifreq change{};
    call(SIOCGIFFLAGS, change, "state");
    change.ifr_flags |= IFF_UP;
    call(SIOCSIFFLAGS, change, "state");
  }

  // The fewest prefixes that cover these addresses and no others.
  void add_routes(std::vector<std::uint32_t> addresses) {
    std::ranges::sort(addresses);
    for (std::size_t i = 0, size = 1; i < addresses.size(); i += size) {
      const auto fills = [&](std::size_t block) {
        return addresses[i] % block == 0 && i + block <= addresses.size() &&
               addresses[i + block - 1] == addresses[i] + block - 1;
      };
      for (size = 1; fills(2 * size);) size *= 2;
      rtentry route{.rt_dst = socket_address(addresses[i]),
                    .rt_genmask = socket_address(-size),
                    .rt_flags = RTF_UP,
                    .rt_dev = name_.data()};
      must(ioctl(socket_.get(), SIOCADDRT, &route), "add a route to " + address_text(addresses[i]));
    }
  }

 private:
  void call(unsigned long request, ifreq& change, const std::string& what) {
    name_.copy(change.ifr_name, IFNAMSIZ - 1);
    must(ioctl(socket_.get(), request, &change), "set the " + what + " of " + in_quotes(name_));
  }

  std::string name_;
  Descriptor socket_;
};

// The kernel removes the device when its descriptor closes, however the process ends.
class TapDevice final : public Device {
 public:
  TapDevice(const std::string& name, const TapSettings& settings) { create(name, settings); }

  TapDevice(std::unique_ptr<NetworkNamespace> home, const TapSettings& settings) : home_(std::move(home)) {
    home_->visit([&] {
      if (home_->is_new()) Interface("lo").bring_up();
      Interface device = create("nodrop%d", settings);
      device.set_address(SIOCSIFADDR, socket_address(settings.address));
      device.set_address(SIOCSIFNETMASK, socket_address(UINT32_MAX));
      device.add_routes(settings.reachable);
    });
  }

  pollfd interest(bool reading) const override { return {reading && !is_gone_ ? tap_.get() : -1, POLLIN}; }
  void on_ready(short /*events*/) override { readable_ = true; }
  bool may_have_frames() const override { return readable_; }

  bool read(std::string& frame) override {
    if (!readable_) return false;
    const ssize_t count = ::read(tap_.get(), buffer_.data(), buffer_.size());
    readable_ = count >= 0;
    is_gone_ = count < 0 && errno == EBADFD;  // somebody deleted it
    if (readable_) frame.assign(buffer_.data(), count);
    return readable_;
  }

  bool write(std::string_view frame) override { return ::write(tap_.get(), frame.data(), frame.size()) >= 0; }

  void set_carrier(bool on) override {
    const int carrier = on ? 1 : 0;
    ioctl(tap_.get(), TUNSETCARRIER, &carrier);
  }

  std::int64_t lost_unread() override {
    constexpr std::size_t dropped_in_sending = 11;
    ifreq current{};
    if (ioctl(tap_.get(), TUNGETIFF, &current) != 0) return lost_unread_;
    statistics_.clear();
    statistics_.seekg(0);
    for (std::string line; std::getline(statistics_, line);) {
      const std::vector<std::string_view> parts = split(line, ':');
      if (parts.size() != 2 || trim(parts[0]) != current.ifr_name) continue;
      lost_unread_ = parse_integer(split_words(parts[1]).at(dropped_in_sending)).value_or(lost_unread_);
    }
    return lost_unread_;
  }

 private:
  Interface create(const std::string& pattern, const TapSettings& settings) {
    tap_ = Descriptor(must(open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC), "open /dev/net/tun"));
    ifreq request{};
    request.ifr_flags = static_cast<short>(IFF_TAP | IFF_NO_PI | IFF_TUN_EXCL);
    pattern.copy(request.ifr_name, IFNAMSIZ - 1);
    must(ioctl(tap_.get(), TUNSETIFF, &request), "make a TAP device");
    const std::string name = request.ifr_name;
    statistics_.open("/proc/thread-self/net/dev");
    std::ofstream("/proc/sys/net/ipv6/conf/" + name + "/disable_ipv6") << 1;  // the fabric would only reject it

    Interface device(name);
    sockaddr mac{.sa_family = ARPHRD_ETHER};
    for (int i = 0; i < 6; ++i) mac.sa_data[i] = static_cast<char>(settings.mac >> 8 * (5 - i));
    device.set_address(SIOCSIFHWADDR, mac);
    device.set_number(SIOCSIFMTU, settings.mtu, "MTU");
    device.set_number(SIOCSIFTXQLEN, kernel_queue_frames, "queue length");
    device.bring_up();
    return device;
  }

  std::unique_ptr<NetworkNamespace> home_;
  Descriptor tap_;
  std::ifstream statistics_;
  std::int64_t lost_unread_ = 0;
  bool readable_ = false;
  bool is_gone_ = false;
  std::array<char, 1 << 16> buffer_{};
};

}  // namespace

std::unique_ptr<Device> namespace_device(const std::string& name, const TapSettings& settings) {
  return std::make_unique<TapDevice>(std::make_unique<NetworkNamespace>(name), settings);
}

std::unique_ptr<Device> tap_device(const std::string& name, const TapSettings& settings) {
  return std::make_unique<TapDevice>(name, settings);
}

}  // namespace nodrop
