// What would lose RoCE packets although the scenario has no key for it. Each is judged only where RoCE meets it.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/config/resolve.hpp"
#include "formats/config/site.hpp"
#include "scenario/switch_settings.hpp"

namespace nodrop::configs {
namespace {

struct Hazard {
  enum Index { port, queue, device_class, dscp, priority };

  Field field;
  Index index;
  Severity severity;
  const char* rule;
  const char* message;
};

constexpr Hazard hazards[] = {
    {Field::wred_drop, Hazard::queue, Severity::error, "wred-drops",
     "WRED drops packets from RoCE's queue as it fills, whatever PFC does"},
    {Field::dropped_code, Hazard::dscp, Severity::error, "wred-drops",
     "RoCE's DSCP is given a colour that WRED drops from its queue, whatever PFC does"},
    {Field::policer, Hazard::device_class, Severity::error, "policer",
     "a policer drops the RoCE packets that exceed its rate"},
    {Field::shaper, Hazard::queue, Severity::warning, "shaper",
     "a shaper holds RoCE below the line rate, so load turns into pauses; runs do not model it"},
    {Field::lossy_class, Hazard::device_class, Severity::error, "lossy-class",
     "PFC is on for RoCE, but the switch counts its class among the lossy ones, so it drops instead of pausing"},
    {Field::unpaused_code, Hazard::dscp, Severity::error, "lossy-class",
     "RoCE's DSCP is sorted into a lossless class, but is not among the code points that send pauses"},
    {Field::lossy_group, Hazard::priority, Severity::error, "lossy-class",
     "PFC is on for RoCE, but its priority group has no lossless buffer, so the port sends no pauses"},
    {Field::lossy_queue, Hazard::queue, Severity::error, "lossy-class",
     "RoCE's queue draws on a lossy pool, which drops before PFC has stopped the senders"},
    {Field::wrong_queue, Hazard::device_class, Severity::error, "class-mismatch",
     "a pause for RoCE's priority does not stop the queue that RoCE waits in, so the peer overflows"},
    {Field::no_pool, Hazard::priority, Severity::error, "lossless-pool",
     "the lossless class is given no share of the buffer"},
    {Field::no_egress_pool, Hazard::queue, Severity::error, "lossless-pool",
     "the lossless egress pool is missing or smaller than what the ingress admits without a pause"}};

class HazardAudit {
 public:
  HazardAudit(const Site& site, FindingList& findings) : site_(site), findings_(findings) {}

  void run() {
    for (const SwitchConfig& config : site_.inputs.switches) {
      for (const Field field : {Field::pauses_by_pcp, Field::marking_off}) {
        if (config.settings.find(field) == nullptr) known_commands_.emplace(config.dialect, field);
      }
      if (config.settings.find(Field::headroom_pool) != nullptr)
        known_commands_.emplace(config.dialect, Field::no_headroom_pool);
    }
    for (const PortAt at : site_.live) {
      at_ = at;
      device_ = site_.config(at).settings_of(site_.port(at));
      const Settings& resolved = site_.resolved(at);
      bool carries_roce = false;
      for (const Roce::Class& sent : site_.roce.classes) {
        const int priority = priority_of(resolved, sent.dscp, site_.roce.pcp(sent));
        if (!resolved.is(Field::lossless, true, priority)) continue;  // which `check` finds by itself
        audit_class(sent, priority);
        carries_roce = true;
      }
      if (carries_roce) audit_port();
    }
    report_short_sizing();
  }

 private:
  const Setting* active(Field field, int index = every) const {
    const Setting* setting = device_.find(field, index);
    return setting != nullptr && setting->value != 0 ? setting : nullptr;
  }

  void report(Severity severity, const char* rule, const std::string& message, Origin origin,
              const std::string& value = "") {
    findings_.add(site_.observe(severity, rule, message, at_, origin, value));
  }

  void audit_class(const Roce::Class& sent, int priority) {
    const int device_class = static_cast<int>(device_.is(Field::trust, Trust::none) ? 0
                                              : device_.is(Field::trust, Trust::pcp)
                                                  ? device_.whole(Field::pcp_class, sent.priority, sent.priority)
                                                  : device_.whole(Field::dscp_class, sent.dscp, sent.dscp / 8));
    const int indexes[] = {every, static_cast<int>(device_.whole(Field::class_queue, device_class, device_class)),
                           device_class, sent.dscp, priority};
    for (const Hazard& hazard : hazards) {
      if (const Setting* found = active(hazard.field, indexes[hazard.index]))
        report(hazard.severity, hazard.rule, hazard.message, found->origin);
    }
    if (const Setting* rewrite = device_.find(Field::egress_dscp, device_class)) audit_rewrite(sent, *rewrite);
    if (site_.resolved(at_).find(Field::ecn, priority) != nullptr)
      audit_global_switch(Field::marking_off, Severity::warning, "pfc-before-ecn",
                          "ECN is off for the whole switch, so all congestion ends in pauses");
    const bool is_derived =
        device_.find(Field::headroom, priority) == nullptr && device_.find(Field::group_size, priority) == nullptr;
    if (is_derived || active(Field::vendor_headroom, priority) != nullptr) audit_sizing();
  }

  void audit_rewrite(const Roce::Class& sent, const Setting& rewrite) {
    const PortAt peer = site_.wire(at_).peer;
    const Settings& next = site_.resolved(peer.exists() ? peer : at_);
    const int dscp = static_cast<int>(rewrite.whole()), priority = priority_of(next, dscp, site_.roce.pcp(sent));
    if (priority == priority_of(next, sent.dscp, site_.roce.pcp(sent))) return;
    report(Severity::error, "lossy-class",
           fmt::format("RoCE's DSCP {} is rewritten to {}, which is sorted into priority {} from here on", sent.dscp,
                       dscp, priority),
           rewrite.origin);
  }

  // A value of 0 says that only some models need the command. One that its peers have is needed.
  void audit_global_switch(Field field, Severity severity, const char* rule, const std::string& message) {
    const Setting* lack = device_.find(field);
    if (lack == nullptr) return;
    if (lack->value != 0 || known_commands_.contains({site_.config(at_).dialect, field}))
      return report(severity, rule, message, lack->origin);
    const Edit cure = site_.config(at_).remedy(lack->origin);
    findings_.add(Severity::note, "assumed",
                  fmt::format("the switch is of a model that does not need `{}`", join(cure.added, "; ")),
                  site_.config(at_).name, "if it takes that command, add it");
  }

  void audit_port() {
    const PortConfig &port = site_.port(at_), *lag = site_.config(at_).lag_of(port);
    const PortConfig& link = lag != nullptr ? *lag : port;
    if (!site_.roce.tagged && !link.tagged)
      audit_global_switch(Field::pauses_by_pcp, Severity::error, "lossy-class",
                          "pauses are sent by a frame's 802.1p code, which untagged RoCE does not have");
    if (site_.roce.tagged && !link.tagged && (link.routed || link.access_vlan != 0) &&
        device_.is(Field::trust, Trust::pcp)) {
      Origin origin = device_.find(Field::trust)->origin;
      origin.command = -1;
      report(Severity::error, "lossy-class",
             "the port trusts 802.1p, but is routed or an access port, so its frames have no tag", origin);
    }
    if (const Setting* lack = active(Field::no_headroom_pool)) {
      const bool peers_have_one = known_commands_.contains({site_.config(at_).dialect, Field::no_headroom_pool});
      report(peers_have_one ? Severity::error : Severity::warning, "headroom-pool",
             "the switch is of a model whose lossless queues must be given a headroom pool, and it has none",
             lack->origin);
    }
    for (const int way : {0, 1}) {
      const Setting* pause = active(Field::link_pause, way);
      if (pause != nullptr && device_.is(Field::pfc, FlowControl::pfc))
        report(Severity::error, "pause-and-pfc", "link PAUSE and PFC are both on, and a port can run only one",
               pause->origin);
    }
    const auto is_confirmed = [&](const PortState& state) {
      return state.paused && port_key(state.port) == port_key(port.name);
    };
    if (const Setting* mode = active(Field::negotiated);
        mode != nullptr && std::ranges::none_of(site_.config(at_).states, is_confirmed)) {
      Observation seen = site_.observe(
          Severity::warning, "negotiated",
          "PFC is on only if DCBX agrees with the peer, and no captured output shows that it did", at_, mode->origin);
      seen.may_copy_peer = false;
      findings_.add(seen);
    }
  }

  void audit_sizing() {
    if (const Setting* frame = device_.find(Field::sized_frame);
        frame != nullptr && frame->value < site_.roce.packet()) {
      Observation seen = site_.observe(Severity::error, "headroom",
                                       fmt::format("the headroom is sized for frames of {} bytes, but RoCE's have {}",
                                                   frame->whole(), site_.roce.packet()),
                                       at_, frame->origin, "9216");
      seen.may_copy_peer = true;
      findings_.add(seen);
    }
    const Setting* sized = device_.find(Field::sized_metres);
    const Wire& wire = site_.wire(at_);
    constexpr double within_a_hall = 100;  // metres
    if (sized == nullptr && wire.is_measured && wire.metres > within_a_hall) {
      const double in_flight = 2 * wire.metres * 5 * gbps(wire.speed) / 8;  // 5 ns a metre, there and back
      const double usual = device_.number(Field::usual_headroom, every, in_flight);
      const bool is_short = usual < in_flight;
      const std::string verdict =
          is_short ? fmt::format("of {:.0f} bytes is less than the {:.0f} in flight", usual, in_flight)
                   : "is not known to be enough";
      Observation seen = site_.observe(
          is_short ? Severity::error : Severity::warning, "headroom",
          fmt::format("the cable has {:g} m, but the switch is told neither that nor a headroom, and its default {}",
                      wire.metres, verdict),
          at_, {});
      seen.advice = "set the headroom, or give the switch's default with --assume pfc.headroom=SIZE";
      seen.may_copy_peer = false;
      if (site_.resolved(at_).find(Field::headroom, site_.roce.classes.front().priority) == nullptr)
        findings_.add(seen);
    }
    const bool is_told = sized != nullptr && sized->origin.is_stated();
    if (sized != nullptr && !is_told) {
      findings_.add(Severity::note, "assumed",
                    fmt::format("a switch that is told no cable length sizes its headroom for {:g} m{}", sized->value,
                                wire.is_measured ? "" : ", and no cable is longer"),
                    site_.config(at_).name, "add a column of lengths to the cabling");
    }
    if (sized != nullptr && (wire.is_measured || is_told) && sized->value < wire.metres)
      short_.emplace_back(at_, *sized);
    if (is_told && sized->value >= wire.metres) ++told_[wire.metres][sized->value];
  }

  // What most of the sound ports with such a cable are told.
  double length_to_tell(double metres) {
    const std::map<double, int>& counts = told_[metres];
    if (counts.empty()) return metres;
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  }

  // Ports that share a command get the length that suits the longest of their cables.
  void report_short_sizing() {
    const auto command_of = [&](PortAt at, const Setting& sized) {
      return std::pair(at.node,
                       site_.config(at).remedy(sized.origin).with(Command::port_mark, site_.port(at).name).added);
    };
    std::map<std::pair<int, std::vector<std::string>>, double> longest;
    for (const auto& [at, sized] : short_) {
      double& metres = longest[command_of(at, sized)];
      metres = std::max(metres, site_.wire(at).metres);
    }
    for (const auto& [at, sized] : short_) {
      at_ = at;
      const Wire& wire = site_.wire(at);
      const std::string told = sized.value > 0 ? fmt::format("the headroom is sized for {:g} m of cable", sized.value)
                                               : "the switch is told no cable length, and so makes no headroom";
      report(Severity::error, "headroom", fmt::format("{}, but the cable has {:g} m", told, wire.metres), sized.origin,
             fmt::format("{:.0f}", std::ceil(length_to_tell(longest[command_of(at, sized)]))));
    }
  }

  const Site& site_;
  FindingList& findings_;
  PortAt at_;
  Settings device_;
  std::set<std::pair<std::string, Field>> known_commands_;  // the dialects in which some switch has the command
  std::vector<std::pair<PortAt, Setting>> short_;
  std::map<double, std::map<double, int>> told_;  // how many ports are told each length, by that of their cable
};

}  // namespace

void audit_hazards(const Site& site, FindingList& findings) { HazardAudit(site, findings).run(); }

}  // namespace nodrop::configs
