#include "report/queue_monitor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/csv_files.hpp"
#include "simulation/model.hpp"
#include "switching/switch.hpp"

namespace nodrop {
namespace {

struct Episode {
  Time since;
  Bytes peak;
  Time peak_at;
  Time longest_wait;
};

struct QueueRecord {
  const char* type;
  Time at;
  PortId port;
  int priority;
  Bytes queued;
  Episode episode;
};

}  // namespace

// It sets no timer, so the switch handles the same events in the same order as without it.
class QueueMonitor::Watcher final : public Mechanism {
 public:
  Watcher(Switch& owner, const MonitorSettings& settings)
      : Mechanism(owner), high_(*settings.queue_high), low_(*settings.queue_low) {}

  void on_enqueued(Cell& cell) override {
    const Queue queue{cell.out, cell.priority()};
    const Bytes queued = depth(queue);
    if (queued <= high_) return;
    const auto [open, is_new] = open_.try_emplace(queue, Episode{.since = switch_.now()});
    if (queued > open->second.peak) {
      open->second.peak = queued;
      open->second.peak_at = switch_.now();
    }
    if (is_new) record("start", switch_.now(), *open);
  }

  void on_dequeued(const Cell& cell) override {
    const auto open = open_.find({cell.out, cell.priority()});
    if (open == open_.end()) return;
    open->second.longest_wait = std::max(open->second.longest_wait, switch_.now() - cell.since);
    if (depth(open->first) > low_) return;
    record("end", switch_.now(), *open);
    open_.erase(open);
  }

  void update(Time now) {
    for (const auto& open : open_) record("update", now, open);
  }

  std::vector<QueueRecord> records;

 private:
  using Queue = std::pair<PortIndex, int>;

  Bytes depth(const Queue& queue) { return {switch_.egress(queue.first, queue.second).queued}; }
  void record(const char* type, Time at, const std::pair<const Queue, Episode>& open) {
    const auto& [queue, episode] = open;
    records.push_back({type, at, switch_.port(queue.first).id(), queue.second, depth(queue), episode});
  }

  Bytes high_;
  Bytes low_;
  std::map<Queue, Episode> open_;
};

QueueMonitor::QueueMonitor(const Model& model, const MonitorSettings& settings, const std::string& path)
    : model_(model), settings_(settings), file_(path), next_update_(settings.queue_period) {
  file_.write("type,time_us,node,port,peer,priority,queue_bytes,duration_us,peak_bytes,peak_after_us,tx_latency_us\n");
}

void QueueMonitor::add_mechanisms(std::vector<MechanismKind>& kinds) {
  constexpr int after_all_others = 1'000'000;
  kinds.push_back({"", "", after_all_others, [this](Switch& owner) -> std::unique_ptr<Mechanism> {
                     if (!std::ranges::binary_search(settings_.watched_switches, owner.id())) return nullptr;
                     auto watcher = std::make_unique<Watcher>(owner, settings_);
                     watchers_.push_back(watcher.get());
                     return watcher;
                   }});
}

void QueueMonitor::on_sample(Time now, const Probe& /*probe*/) {
  for (Watcher* watcher : watchers_) watcher->update(now);
  write_records();
  next_update_ = now + settings_.queue_period;
}

void QueueMonitor::on_end(const Results& /*results*/, const Probe& /*probe*/) {
  write_records();
  watchers_.clear();
}

void QueueMonitor::write_records() {
  std::vector<QueueRecord> records;
  for (Watcher* watcher : watchers_) {
    records.insert(records.end(), watcher->records.begin(), watcher->records.end());
    watcher->records.clear();
  }
  std::ranges::stable_sort(records, {}, &QueueRecord::at);
  for (const QueueRecord& record : records) {
    const Episode& episode = record.episode;
    file_.write(fmt::format("{},{},{},{},{},{},{},{},{}\n", record.type, microseconds(record.at),
                            port_cells(model_.fabric, record.port), record.priority, record.queued.count,
                            microseconds(record.at - episode.since), episode.peak.count,
                            microseconds(episode.peak_at - episode.since), microseconds(episode.longest_wait)));
  }
}

}  // namespace nodrop
