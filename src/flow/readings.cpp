#include "flow/readings.hpp"

#include <algorithm>
#include <cmath>

namespace nodrop {

Bytes payload_under_way(const Fluid& fluid) {
  Bytes payload;
  fluid.works.for_each([&](const Work& work) {
    if (!work.has_arrived && !work.is_reduction) payload += work.payload.scaled(fluid.share_arrived(work));
  });
  return payload;
}

FlowReadings::FlowReadings(const Fabric& fabric, const Fluid& fluid, const Phases& phases, const Tally& ended)
    : tally_(ended) {
  std::vector<Fluid::Carried> carried = fluid.carried;
  carried.resize(fluid.links.size());
  for (const Flow& flow : fluid.flows) {
    const double bytes = fluid.progress(flow) - flow.counted;
    if (bytes > 0) fluid.count(flow, bytes, flow.uncounted_frames * bytes / (flow.posted - flow.counted), carried);
  }
  tally_.delivered += payload_under_way(fluid) + phases.count_replays(carried);

  const auto whole = [](double count) { return static_cast<std::int64_t>(std::llround(count)); };
  for (LinkId id = 0; id < fluid.links.size(); ++id) {
    const Link& link = fluid.links[id];
    if (link.port == no_id) continue;
    const double frame = carried[id].frames > 0 ? carried[id].bytes / carried[id].frames
                                                : (fluid.links.full_frame() + fabric.wire.gap) / 1_B;
    const double charge = fluid.links.charge(link.node);
    counters_[link.priority].resize(fabric.ports.size());
    const std::vector<Link::Member> alone = {{link.port, 1}};
    for (const auto& [port, share] : link.members.empty() ? alone : link.members) {
      PortCounters& counters = counters_[link.priority][port];
      const std::int64_t frames = whole(share * carried[id].frames);
      counters.frames += frames;
      counters.data_frames += frames;
      counters.bytes += Bytes{whole(share * carried[id].bytes)} - frames * fabric.wire.gap;
      counters.marked += whole(share * link.marked / frame);
      counters.paused = std::max(counters.paused, time_of_ps(link.paused_ps));
      counters.queued += {whole(share * charge * link.queued)};
      counters.peak_queued = std::max(counters.peak_queued, {whole(share * charge * link.peak_queued)});
      counters.waited_ps += share * link.waited / frame;
    }
    if (link.held > 0 && link.pause_room < 0) ++tally_.standing_pauses;
  }
}

PortCounters FlowReadings::counters(PortId port, int priority) const {
  return counters_[priority].empty() ? PortCounters{} : counters_[priority][port];
}

PortCounters FlowReadings::counters(PortId port) const {
  PortCounters total;
  for (const std::vector<PortCounters>& priority : counters_) {
    if (!priority.empty()) total.add(priority[port]);
  }
  return total;
}

}  // namespace nodrop
