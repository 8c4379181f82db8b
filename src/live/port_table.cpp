#include "live/port_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/quantity_text.hpp"
#include "core/table.hpp"
#include "core/text.hpp"

namespace nodrop {
namespace {

struct PortRow {
  PortId port;
  bool is_down;
  PortCounters total;
  double gbps;
  double paused_share;
  std::int64_t new_drops;
};

std::string rate_text(double gbps) {
  return gbps >= 1 ? fmt::format("{:.1f} Gb/s", gbps) : fmt::format("{:.1f} Mb/s", 1000 * gbps);
}

}  // namespace

std::string PortTable::text(std::size_t most_rows) {
  const Fabric& fabric = live_.fabric();
  const Time span = std::max(live_.now() - std::exchange(made_at_, live_.now()), 1_ns);
  std::vector<Bytes> held(fabric.host_count);
  for (const Attachment& attachment : live_.attachments()) held[attachment.host()] = attachment.held();

  std::vector<PortRow> rows;
  for (PortId port = 0; port < fabric.ports.size(); ++port) {
    if (fabric.ports[port].peer == no_id) continue;
    PortCounters now = live_.counters(port);
    const PortCounters before = std::exchange(before_[port], now);
    if (live_.is_live(port) && now.frames + now.dropped + now.pauses_sent + now.pauses_received == 0) continue;
    if (fabric.is_host(fabric.ports[port].node)) now.queued += std::exchange(held[fabric.ports[port].node], {});
    const Bytes wire = now.bytes - before.bytes + (now.frames - before.frames) * fabric.wire.gap;
    rows.push_back({port, !live_.is_live(port), now, gbps(wire, span),
                    std::min((now.paused - before.paused) / span, 1.0), now.dropped - before.dropped});
  }
  const std::size_t hidden = rows.size() > most_rows ? rows.size() - most_rows + 1 : 0;
  std::ranges::stable_sort(rows, std::greater{}, [](const PortRow& row) {
    return std::tuple(row.new_drops, row.is_down, row.total.queued, row.gbps);
  });
  rows.resize(rows.size() - hidden);
  std::ranges::sort(rows, {}, &PortRow::port);

  Table table{{"at " + rounded_text(live_.now()), "link", "rate", "queue", "paused", "pauses sent", "marks", "drops"}};
  for (const PortRow& row : rows) {
    table.rows.push_back({fabric.link_label(row.port), row.is_down ? "down" : "up", rate_text(row.gbps),
                          rounded_text(row.total.queued), fmt::format("{:.0f}%", 100 * row.paused_share),
                          with_commas(row.total.pauses_sent), with_commas(row.total.marked),
                          with_commas(row.total.dropped)});
  }
  return table.text() +
         (hidden > 0 ? fmt::format("and {} more ports\n", with_commas(static_cast<std::int64_t>(hidden))) : "");
}

}  // namespace nodrop
