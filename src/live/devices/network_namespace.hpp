#pragma once

#include <functional>
#include <optional>
#include <string>

#include "live/devices/made_path.hpp"

namespace nodrop {

// A network namespace under the name by which `ip netns` knows it. One that had to be made is removed again.
class NetworkNamespace {
 public:
  explicit NetworkNamespace(const std::string& name);
  NetworkNamespace(const NetworkNamespace&) = delete;
  NetworkNamespace& operator=(const NetworkNamespace&) = delete;
  ~NetworkNamespace();

  bool is_new() const { return made_.has_value(); }

  // What `work` opens stays in the namespace.
  void visit(const std::function<void()>& work) const;

 private:
  void make(const std::string& path, const std::string& what);

  std::optional<MadePath> made_;
  Descriptor handle_;
};

}  // namespace nodrop
