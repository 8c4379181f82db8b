#include "live/devices/network_namespace.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "core/text.hpp"

namespace nodrop {
namespace {

constexpr const char* namespace_folder = "/run/netns";
constexpr const char* own_namespace = "/proc/thread-self/ns/net";

Descriptor open_namespace(const std::string& path) {
  return Descriptor(must(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + printable(path)));
}

// Takes the thread back to the namespace in which it was.
class WayBack {
 public:
  ~WayBack() { setns(home_.get(), CLONE_NEWNET); }

 private:
  Descriptor home_ = open_namespace(own_namespace);
};

// The folder must be a shared mount, as iproute2 makes it. Otherwise that would later mount it over our entry, which
// could then not be removed.
void prepare_namespace_folder(const std::string& what) {
  if (mkdir(namespace_folder, 0755) != 0 && errno != EEXIST) must(-1, what);
  if (mount("", namespace_folder, "none", MS_SHARED | MS_REC, nullptr) == 0) return;
  must(mount(namespace_folder, namespace_folder, "none", MS_BIND | MS_REC, nullptr), what);
  must(mount("", namespace_folder, "none", MS_SHARED | MS_REC, nullptr), what);
}

}  // namespace

NetworkNamespace::NetworkNamespace(const std::string& name) {
  const std::string path = namespace_folder + ('/' + name);
  if (access(path.c_str(), F_OK) == 0) {
    handle_ = open_namespace(path);
  } else {
    make(path, "make the network namespace " + in_quotes(name));
  }
}

void NetworkNamespace::make(const std::string& path, const std::string& what) {
  const WayBack way_back;
  must(unshare(CLONE_NEWNET), what);
  handle_ = open_namespace(own_namespace);
  prepare_namespace_folder(what);
  close(must(open(path.c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0), what));
  if (mount(own_namespace, path.c_str(), "none", MS_BIND, nullptr) != 0) {
    const int reason = errno;
    unlink(path.c_str());
    throw std::system_error(reason, std::generic_category(), "cannot " + what);
  }
  made_.emplace(path);
}

NetworkNamespace::~NetworkNamespace() {
  if (!made_ || !made_->is_still_ours()) return;
  umount2(made_->name(), MNT_DETACH);
  unlink(made_->name());
}

void NetworkNamespace::visit(const std::function<void()>& work) const {
  const WayBack way_back;
  must(setns(handle_.get(), CLONE_NEWNET), "enter the network namespace");
  work();
}

}  // namespace nodrop
