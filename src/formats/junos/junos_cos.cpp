#include "formats/junos/junos_cos.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace nodrop::configs {
namespace {

class CosResolver {
 public:
  CosResolver(ClassOfService& cos, std::map<std::string, DraftPort>& ports, SwitchConfig& config)
      : cos_(cos), ports_(ports), config_(config) {}

  void run() {
    check_partitions();
    name_queues();
    Settings& whole = config_.settings;
    for (int dscp = 0; dscp < 64; ++dscp) whole.set(Field::dscp_class, dscp, dscp < 48 ? 0 : 7);
    for (const auto& [name, priority] : cos_.priorities) {
      if (const int queue = queue_of({name, priority.second}); queue != every)
        whole.set(Field::class_priority, queue, priority.first, priority.second);
    }
    for (auto& [name, draft] : ports_) resolve(draft);
  }

 private:
  using CodePoint = ClassOfService::CodePoint;
  using DropProfile = ClassOfService::DropProfile;
  using Notification = ClassOfService::Notification;
  using Scheduler = ClassOfService::Scheduler;

  // A classifier, resolved once for all its ports.
  struct Sorting {
    Settings classes;
    std::map<std::pair<Field, int>, std::string> loss_priorities;  // by code point
  };

  struct Queue {
    std::string name;  // of a class in it: one with no-loss, if there is one
    bool is_no_loss = false, has_priority = false;
    std::optional<Origin> lossy_class;  // a queue is lossless only if all its classes are
  };

  // What the ingress admits without a pause must fit at the egress, so Juniper's designs give both the same share.
  void check_partitions() {
    const auto find = [&](const std::string& name) { return cos_.partitions[name].find(Field::buffer); };
    const Setting *in = find("ingress lossless"), *out = find("egress lossless");
    for (const Setting* share : {find("ingress"), find("egress"), in, out}) {
      if (share != nullptr && share->value <= 1)
        return config_.settings.set(Field::no_pool, every, true, share->origin);
    }
    for (const std::string way : {"ingress", "egress"}) {  // the others may leave nothing
      const Setting *lossy = find(way + " lossy"), *multicast = find(way + " multicast");
      if (find(way + " lossless") == nullptr && lossy != nullptr &&
          lossy->value + (multicast != nullptr ? multicast->value : 0) >= 100)
        return config_.settings.set(Field::no_pool, every, true, lossy->origin);
    }
    if (in != nullptr && out == nullptr) {
      config_.remarks.push_back(
          {Severity::warning, "half-configured",
           "the lossless ingress partition is set, but the egress one is left at a default that may be smaller",
           in->origin});
    }
    if (in == nullptr || out == nullptr || out->value >= in->value) return;
    const std::string cure =
        fmt::format("class-of-service shared-buffer egress buffer-partition lossless percent {:g}", in->value);
    config_.settings.set(Field::no_egress_pool, every, true, config_.cured_by(out->origin, cure));
  }

  // `every` for a class that is undefined or multicast.
  int queue_of(const Reference& forwarding_class) {
    const auto queue = cos_.queues.find(forwarding_class.name);
    if (queue == cos_.queues.end()) report_undefined(config_, forwarding_class);
    return queue != cos_.queues.end() && queue->second < priority_count ? queue->second : every;
  }

  void classify(DraftPort& draft) {
    if (const auto fixed = draft.references.find("forwarding-class"); fixed != draft.references.end())
      return draft.settings.set(Field::dscp_class, every, std::max(queue_of(fixed->second), 0), fixed->second.origin);
    const bool by_dscp = draft.references.contains("dscp");
    const std::string kind = by_dscp ? "dscp" : "ieee-802.1";
    const std::vector<CodePoint>* points = find_profile(config_, cos_.classifiers[kind], draft.references, kind);
    if (points == nullptr) return;
    const Field field = by_dscp ? Field::dscp_class : Field::pcp_class;
    draft.settings.set(Field::trust, every, by_dscp ? Trust::dscp : Trust::pcp, draft.references[kind].origin);
    draft.settings.set(field, every, 0, draft.references[kind].origin);
    const auto [found, is_new] = sortings_.try_emplace(points);
    Sorting& sorting = found->second;
    for (std::size_t i = 0; is_new && i < points->size(); ++i) {
      const auto& [code, forwarding_class, loss_priority] = (*points)[i];
      sorting.classes.set(field, code, std::max(queue_of(forwarding_class), 0), forwarding_class.origin);
      sorting.loss_priorities[{field, code}] = loss_priority;
    }
    draft.settings.overlay(sorting.classes);
    sorting_ = &sorting;
  }

  void name_queues() {
    for (const auto& [name, number] : cos_.queues) {
      if (number >= priority_count) continue;
      Queue& queue = queues_[number];
      const auto defined = cos_.defined_at.find(name);
      const bool is_defined = defined != cos_.defined_at.end();
      const bool is_no_loss = cos_.no_loss.contains(name) || cos_.built_in.contains(name);
      if (is_defined && !is_no_loss) queue.lossy_class = defined->second;
      if (!queue.name.empty() && (!is_defined || cos_.no_loss.contains(queue.name))) continue;
      queue = {name, is_no_loss, cos_.priorities.contains(name), queue.lossy_class};
    }
  }

  bool is_no_loss(int queue) const { return queues_[queue].is_no_loss; }

  // A code point that lands in a lossy class while a lossless one stands ready has been sorted wrongly.
  int intended_queue(int queue) const {
    if (is_no_loss(queue) || queues_[queue].has_priority || cos_.no_loss.empty()) return queue;
    const auto ready = cos_.queues.find(*cos_.no_loss.begin());
    return ready != cos_.queues.end() && ready->second < priority_count ? ready->second : queue;
  }

  // Untagged frames have no priority but the one that their class is given.
  void check_priority(int queue, Origin input, Settings& settings) {
    if (queues_[queue].has_priority) return;
    const std::string& name = queues_[queue].name;
    const std::string cure = fmt::format("class-of-service forwarding-classes class {} pfc-priority {}", name, queue);
    settings.set(Field::lossy_class, queue, true,
                 config_.cured_by(cos_.defined_at.contains(name) ? cos_.defined_at.at(name) : input, cure));
  }

  void check_pausing(const Notification& profile, const std::string& name, int queue, int priority, Origin input,
                     Settings& settings) {
    if (!is_no_loss(queue)) {
      const std::string& forwarding_class = queues_[queue].name;
      const Origin origin = cos_.defined_at.contains(forwarding_class) ? cos_.defined_at.at(forwarding_class) : input;
      settings.set(
          Field::lossy_class, queue, true,
          config_.cured_by(origin, "class-of-service forwarding-classes class " + forwarding_class + " no-loss"));
    }
    if (const std::optional<Origin>& other = queues_[queue].lossy_class; other && is_no_loss(queue))
      settings.set(Field::lossy_class, queue, true, *other);
    // Without an output of its own, a profile stops queues 3 and 4 for the priorities of those numbers. But a
    // watchdog cannot be committed without one.
    const auto& all = profile.pausing.all();
    const auto output = std::ranges::find(all, Field::class_queue, &Setting::field);
    const std::int64_t usual =
        output == all.end() && !profile.watchdog && (priority == 3 || priority == 4) ? 1 << priority : 0;
    if (usual != 0)
      config_.remarks.push_back(
          {Severity::note, "assumed",
           "a congestion notification profile without an output stops queues 3 and 4 for their own priorities", input});
    if ((profile.pausing.whole(Field::class_queue, priority, usual) >> queue & 1) != 0) return;
    const std::string cure = fmt::format(
        "class-of-service congestion-notification-profile {} output ieee-802.1 code-point {:03b} flow-control-queue {}",
        name, priority, queue);
    settings.set(Field::wrong_queue, queue, true, config_.cured_by(output != all.end() ? output->origin : input, cure));
  }

  void apply_notification(const Notification& profile, const Reference& name, Settings& settings) {
    const std::string head = "class-of-service congestion-notification-profile " + name.name + " input";
    bool by_dscp = false;
    for (const Setting& s : profile.pausing.all()) {
      if (s.field == Field::class_queue) continue;
      int priority = s.index, queue = settings.whole(s.field, s.index, s.field == Field::pcp_class ? s.index : 0);
      if (s.field == Field::dscp_class || !settings.is(Field::trust, Trust::pcp)) queue = intended_queue(queue);
      if (s.field == Field::dscp_class) priority = config_.settings.whole(Field::class_priority, queue, queue);
      by_dscp |= s.field == Field::dscp_class;
      settings.set(Field::pfc, every, FlowControl::pfc, s.origin);
      settings.set(Field::lossless, priority, true, s.origin);
      settings.set(Field::class_priority, queue, priority, s.origin);
      if (const auto sorted = sorting_->loss_priorities.find({s.field, s.index});
          sorted != sorting_->loss_priorities.end() && !paused_as_.contains(queue))
        paused_as_[queue] = sorted->second;
      if (s.field == Field::dscp_class && is_no_loss(queue)) check_priority(queue, s.origin, settings);
      if (!settings.is(Field::lossy_class, true, queue))
        check_pausing(profile, name.name, queue, priority, s.origin, settings);
    }
    for (int dscp = 0; dscp < 64 && settings.is(Field::trust, Trust::dscp); ++dscp) {
      const Setting* sorted = settings.find(Field::dscp_class, dscp);
      if (!by_dscp || sorted == nullptr || profile.pausing.find(Field::dscp_class, dscp) != nullptr ||
          settings.find(Field::class_priority, static_cast<int>(sorted->whole())) == nullptr)
        continue;
      const Origin origin = config_.cured_by(sorted->origin, fmt::format("{} dscp code-point {:06b} pfc", head, dscp));
      settings.set(Field::unpaused_code, dscp, true, origin);
    }
    if (!by_dscp) settings.set(Field::pauses_by_pcp, every, true, {name.origin.line});
    settings.set(Field::sized_metres, every, profile.metres.value_or(100),
                 config_.cured_by(profile.metres_at, fmt::format("{} cable-length {}", head, Command::value_mark)));
    if (profile.mru) settings.set(Field::sized_frame, every, *profile.mru, profile.mru_at);
    if (!profile.watchdog) return;
    const Origin origin = profile.timed ? *profile.watchdog : Origin{};
    settings.set(Field::watchdog, every, true, *profile.watchdog);
    settings.set(Field::detect, every, profile.poll * profile.detection * 1e3, origin);
    settings.set(Field::recover, every, profile.recovery * 1e3, origin);
    if (profile.forwards) settings.set(Field::action, every, WatchdogAction::forward, *profile.watchdog);
  }

  void apply_scheduler(const Scheduler& scheduler, int queue, Settings& settings) {
    const std::string own = paused_as_.contains(queue) ? paused_as_[queue] : "low";
    const std::string kind = scheduler.references.contains(own) ? own : "any";  // a curve is for one loss priority
    const DropProfile* curve = find_profile(config_, cos_.drop_profiles, scheduler.references, kind);
    const Setting* ecn = scheduler.settings.find(Field::ecn);
    const bool marks = ecn != nullptr && curve != nullptr && !curve->fill.empty() && !curve->probability.empty();
    for (const Setting& s : scheduler.settings.all()) {
      if (s.field != Field::ecn || marks) settings.set(s.field, queue, {s.value, s.unit}, s.origin);
    }
    if (marks) {
      settings.set(Field::ecn_min, queue, {curve->fill.front(), Unit::queue_percent}, curve->origin);
      settings.set(Field::ecn_max, queue, {curve->fill.back(), Unit::queue_percent}, curve->origin);
      settings.set(Field::ecn_probability, queue, curve->probability.back() / 100, curve->origin);
      if (curve->fill.size() > 2 || curve->probability.front() > 0) {
        config_.remarks.push_back(
            {Severity::warning, "not-modelled", "a drop profile is taken as one ramp from 0", curve->origin});
      }
    } else if (ecn == nullptr && curve != nullptr) {
      settings.set(Field::wred_drop, queue, true, scheduler.references.at(kind).origin);
    } else if (ecn != nullptr) {
      config_.remarks.push_back({Severity::warning, "half-configured",
                                 "a scheduler marks only with both explicit-congestion-notification and a drop profile",
                                 ecn->origin});
    }
  }

  void resolve(DraftPort& draft) {
    if (const auto lag = ports_.find(draft.lag); lag != ports_.end()) {
      for (const auto& [kind, reference] : lag->second.references) draft.references[kind] = reference;
      Settings& shared = lag->second.settings;  // a member's own MTU does not raise its LAG's
      if (shared.find(Field::mtu) == nullptr) shared.set(Field::mtu, every, 1500, {lag->second.origin.line});
    }
    sorting_ = &sortings_[nullptr];
    paused_as_.clear();
    classify(draft);
    if (const Notification* profile =
            find_profile(config_, cos_.notifications, draft.references, "congestion-notification-profile")) {
      apply_notification(*profile, draft.references["congestion-notification-profile"], draft.settings);
      draft.metres = profile->metres;
    }
    if (const auto* rule = find_profile(config_, cos_.rewrites, draft.references, "rewrite dscp")) {
      for (const auto& [code, forwarding_class, loss_priority] : *rule) {
        const int queue = queue_of(forwarding_class);
        if (queue != every && loss_priority == (paused_as_.contains(queue) ? paused_as_[queue] : "low"))
          draft.settings.set(Field::egress_dscp, queue, code, forwarding_class.origin);
      }
    }
    apply_map(draft.references, nullptr, draft.settings);
    for (const auto& [kind, reference] : draft.references) {
      if (!kind.starts_with("set ")) continue;
      if (const Scheduler* control = find_profile(config_, cos_.traffic_controls, draft.references, kind))
        apply_map(control->references, control->settings.find(Field::shaper), draft.settings);
    }
  }

  void apply_map(const References& references, const Setting* shaper, Settings& settings) {
    const References* map = find_profile(config_, cos_.scheduler_maps, references, "scheduler-map");
    if (map == nullptr) return;
    for (const auto& [name, reference] : *map) {
      const int queue = queue_of({name, reference.origin});
      const Scheduler* scheduler = find_profile(config_, cos_.schedulers, *map, name);
      if (scheduler == nullptr || queue == every) continue;
      apply_scheduler(*scheduler, queue, settings);
      if (shaper != nullptr) settings.set(Field::shaper, queue, true, shaper->origin);
    }
  }

  std::array<Queue, priority_count> queues_;
  std::map<const std::vector<CodePoint>*, Sorting> sortings_;
  // Of the port at hand: its classifier, and the loss priority of the first code point that is paused in each queue.
  const Sorting* sorting_ = nullptr;
  std::map<int, std::string> paused_as_;
  ClassOfService& cos_;
  std::map<std::string, DraftPort>& ports_;
  SwitchConfig& config_;
};

}  // namespace

void apply_class_of_service(ClassOfService& cos, std::map<std::string, DraftPort>& ports, SwitchConfig& config) {
  CosResolver(cos, ports, config).run();
}

}  // namespace nodrop::configs
