// Which NICs each line of a host's output is about.

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/config/site.hpp"

namespace nodrop::configs {
namespace {

class FactDealer {
 public:
  FactDealer(const Site& site, FindingList& findings) : site_(site), findings_(findings) {
    std::map<std::string, std::size_t> known;
    for (const PortAt at : site.live) {
      const Wire& wire = site.wire(at);
      if (wire.host.empty()) continue;
      const auto [found, is_new] = known.try_emplace(wire.host, hosts_.size());
      if (is_new) hosts_.push_back({wire.host, at});
      const std::string server = lower(wire.server.empty() ? wire.host : wire.server);
      servers_[server].emplace_back(lower(wire.nic), found->second);
      everyone_.emplace_back(lower(wire.nic), found->second);
    }
    if (!site.inputs.switches.empty()) return;
    hosts_.emplace_back();
    everyone_.emplace_back("", 0);
  }

  // The files of one server come after those for all, and replace what they say.
  std::vector<HostFacts> deal() {
    for (const bool general : {true, false}) {
      for (const NicFile& file : site_.inputs.nics) {
        const Nics* server = server_of(file);
        if (general == (server == nullptr)) deal(file, general ? everyone_ : *server, general);
      }
    }
    std::erase_if(hosts_, [](const HostFacts& host) { return host.facts.empty(); });
    return std::move(hosts_);
  }

 private:
  using Nics = std::vector<std::pair<std::string, std::size_t>>;  // an interface's name, and its host

  const Nics* server_of(const NicFile& file) const {
    const std::string path = lower(file.file), device = lower(file.device);
    const std::vector<std::string_view> parts = split(path, '/');
    for (const std::string_view text :
         {std::string_view(device), parts.back(), parts[parts.size() - std::min<std::size_t>(parts.size(), 2)]}) {
      for (const std::string_view name : names_within(text)) {
        if (const auto found = servers_.find(std::string(name)); found != servers_.end()) return &found->second;
      }
    }
    return nullptr;
  }

  static std::string interface_of(const NicFile& file, const NicFact& fact, const std::set<std::string>& cabled) {
    if (const auto found = file.interfaces.find(fact.nic); found != file.interfaces.end()) return lower(found->second);
    if (!fact.nic.empty() && !fact.names_rdma_device) return lower(fact.nic);
    const std::string text = fact.kind == NicFact::nccl_tos ? "" : lower(fact.heading + ' ' + file_name(file.file));
    for (const std::string_view name : names_within(text)) {
      if (cabled.contains(std::string(name))) return std::string(name);
    }
    return "";
  }

  void deal(const NicFile& file, const Nics& nics, bool is_general) {
    std::set<std::string> cabled;
    for (const auto& [name, host] : nics) cabled.insert(name);
    const bool uses_their_names = std::ranges::any_of(file.facts, [&](const NicFact& fact) {
      const std::string name = interface_of(file, fact, cabled);
      return !name.empty() && cabled.contains(name);
    });
    for (const NicFact& fact : file.facts) {
      const std::string name = interface_of(file, fact, cabled);
      const bool is_exact = !name.empty() && cabled.contains(name);
      if (fact.is_listed && (!is_exact || is_general)) continue;
      if (!name.empty() && !is_exact && uses_their_names) {
        findings_.add(Severity::note, "assumed", "a NIC that the cabling does not name is not on this fabric",
                      file.file + " (" + name + ')');
        continue;
      }
      if (is_general) {
        general_.insert(&fact);
        findings_.add(Severity::note, "assumed", "NIC output that is named after no host holds for all", file.file,
                      "name the file after its host");
      }
      for (const auto& [nic, host] : nics) {
        if (is_exact && nic != name) continue;
        if (fact.kind == NicFact::no_forced_tos && fact.is_command) hosts_[host].facts.erase({NicFact::forced_tos, 0});
        std::vector<const NicFact*>& known = hosts_[host].facts[{fact.kind, fact.index}];
        std::erase_if(known, [&](const NicFact* old) {
          const bool is_restated = old->nic == fact.nic && (!fact.nic.empty() || fact.is_command);
          return is_exact || is_restated || (fact.is_command && old->nic.empty()) ||
                 (!is_general && general_.contains(old));
        });
        known.push_back(&fact);
      }
    }
  }

  const Site& site_;
  FindingList& findings_;
  std::vector<HostFacts> hosts_;
  std::map<std::string, Nics> servers_;
  Nics everyone_;
  std::set<const NicFact*> general_;
};

}  // namespace

const std::vector<const NicFact*>& HostFacts::all(NicFact::Kind kind, int index) const {
  static const std::vector<const NicFact*> none;
  const auto found = facts.find({kind, index});
  return found == facts.end() ? none : found->second;
}

const NicFact* HostFacts::last(NicFact::Kind kind, int index) const {
  return all(kind, index).empty() ? nullptr : all(kind, index).back();
}

const NicFact* HostFacts::tos() const {
  for (const NicFact::Kind kind : {NicFact::forced_tos, NicFact::nccl_tos, NicFact::cm_tos}) {
    if (last(kind) != nullptr) return last(kind);
  }
  return nullptr;
}

std::vector<HostFacts> facts_by_host(const Site& site, FindingList& findings) {
  return site.inputs.nics.empty() ? std::vector<HostFacts>{} : FactDealer(site, findings).deal();
}

}  // namespace nodrop::configs
