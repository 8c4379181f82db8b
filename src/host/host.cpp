#include "host/host.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/limits.hpp"
#include "fabric/routing/udp_ports.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {
namespace {

constexpr std::uint32_t read_response_lane = no_id - 1;

}  // namespace

Bytes size_on_first_path(HostSurroundings& around, HostId from, const Message& message, const Connection& connection) {
  const Bytes size = message.size;
  const std::int64_t parts = message.parts();
  if (parts == 1) return size;
  const Fabric& fabric = around.fabric;
  const auto head_of = [&](std::int64_t part) {
    return FlowHeader{
        .src = from, .dst = message.to, .entropy = entropy_of(connection.source_port(part), message.destination_port)};
  };
  const auto speed_of = [&](PortId port) { return fabric.ports[port].speed; };
  const FlowHeader first = head_of(0);
  std::vector<PortId>& ports = around.traced_ports;
  ports.clear();
  if (!around.paths.trace(first, ports)) return size;
  const Rate slowest = speed_of(std::ranges::min(ports, {}, speed_of));
  const Rate bus = fabric.nic(first.src).pcie_speed.value_or(limits::max_rate);
  if (bus <= slowest || (fabric.nodes[first.src].port_count == 1 && speed_of(ports.front()) == slowest)) return size;

  for (std::int64_t part = 1; part < parts; ++part) around.paths.trace(head_of(part), ports);
  std::ranges::sort(ports);
  const double mtu = fabric.nic(first.src).rdma_mtu / 1_B;
  double share =
      slowest / bus * mtu / (mtu + (fabric.wire.header + fabric.wire.gap) / 1_B);  // the bus carries no headers
  for (auto same = ports.begin(); same != ports.end();) {
    const auto next = std::upper_bound(same, ports.end(), *same);
    share =
        std::max(share, static_cast<double>(next - same) / static_cast<double>(parts) * (slowest / speed_of(*same)));
    same = next;
  }
  return std::min(size.scaled(share), size);
}

Host::Host(HostId host, Endpoint& endpoint, HostSurroundings& surroundings)
    : endpoint_(endpoint), id_(host), around_(surroundings) {}

const Host::Program& Host::program(std::uint32_t entry) const {
  return *std::ranges::lower_bound(programs_, entry, {}, &Program::entry);
}

void Host::install(std::uint32_t entry, std::unique_ptr<Application> application, Time start) {
  programs_.push_back({entry_ = entry, std::move(application)});
  ++around_.tally.unfinished;
  set_alarm(start, Alarm::start, 0);
}

Host::Program* Host::find(std::uint32_t entry) {
  const auto program = std::ranges::lower_bound(programs_, entry, {}, &Program::entry);
  return program != programs_.end() && program->entry == entry ? &*program : nullptr;
}

Application* Host::enter(std::uint32_t entry) {
  const Program* program = find(entry_ = entry);
  return program != nullptr ? program->application.get() : nullptr;
}

void Host::finish() {
  Program& program = *find(entry_);
  if (program.finished != never) return;
  program.finished = now();
  --around_.tally.unfinished;
}

void Host::set_alarm(Time at, Alarm::Type type, std::uint64_t token) {
  at = std::clamp(at, now(), never - 1_s);
  alarms_.push_back({at, alarm_count_++, token, entry_, type});
  std::ranges::push_heap(alarms_, std::greater<>{});
  endpoint_.wake_at(at);
}

void Host::wake_at(Time time, std::uint64_t token) { set_alarm(time, Alarm::wake, token); }

void Host::on_wake() {
  std::ranges::pop_heap(alarms_, std::greater<>{});
  const Alarm alarm = alarms_.back();
  alarms_.pop_back();
  if (alarm.type == Alarm::failure) return on_completed(alarm.token, false);
  Application& application = *enter(alarm.entry);
  if (alarm.type == Alarm::start) return application.start(*this);
  application.on_wake(*this, alarm.token);
}

void Host::on_phase_end(std::uint32_t entry, std::uint64_t token, bool delivered) {
  enter(entry)->on_sent(*this, token, delivered);
}

void Host::signal(HostId to, Time delay, std::uint64_t tag, std::int64_t value) {
  if (delay < around_.entries[entry_].least_signal_delay)
    throw std::logic_error("a signal is faster than its traffic declared");
  endpoint_.signal(to, delay, {.tag = tag, .value = value, .entry = entry_, .purpose = Notice::notify});
}

void Host::on_signal(HostId from, const Notice& notice) {
  if (notice.purpose == Notice::read_response) return on_read_answered(notice.tag, false);
  if (Application* application = enter(notice.entry)) application->on_signal(*this, from, notice.tag, notice.value);
}

std::uint32_t Host::begin_transfer(const Message& message, Transfer::Role role) {
  if (free_handles_.empty()) {
    free_handles_.push_back(transfers_.size());
    transfers_.emplace_back();
  }
  const std::uint32_t handle = free_handles_.back();
  free_handles_.pop_back();
  const bool fetches = message.verb == Verb::read;
  Program* program = find(entry_);  // a host answers READs without one
  transfers_[handle] = {.record = {.start = now(),
                                   .size = message.size,
                                   .src = fetches ? message.to : id_,
                                   .dst = fetches ? id_ : message.to,
                                   .entry = entry_,
                                   .poster = id_,
                                   .serial = serial_++,
                                   .priority = static_cast<std::uint8_t>(message.priority)},
                        .token = message.token,
                        .number = program != nullptr ? program->transfers++ : 0,
                        .role = role};
  if (role != Transfer::ordinary) return handle;
  ++around_.tally.flows_started;
  around_.tally.offered += message.size;
  return handle;
}

void Host::post(const Message& message, std::uint32_t handle, Notice notice) {
  Transfer& transfer = transfers_[handle];
  const bool fetches = transfer.role == Transfer::read_request;
  const std::int64_t parts = fetches ? 1 : message.parts();
  const Connection connection(around_.fabric.seed, id_, entry_, message, transfer.number);
  notice.value = message.size.count;
  notice.entry = entry_;
  notice.message = fetches ? transfer.token : transfer.record.serial;
  notice.parts = fetches ? message.queue_pairs : parts;
  notice.priority = message.priority;
  transfer.parts_left += parts;
  const auto note = [&](const Endpoint::Posted& posted) {
    transfer.record.idle_time = posted.idle_time;
    transfer.record.entropy = posted.entropy;
  };
  if (message.recurs && message.lane != no_id) {
    if (const auto posted = endpoint_.post_whole(message, notice, handle)) return note(*posted);
  }
  const Bytes idle_size = fetches ? message.size : size_on_first_path(around_, id_, message, connection);
  for (std::int64_t part = 0; part < parts; ++part) {
    const auto posted = endpoint_.post({.to = message.to,
                                        .size = {fetches ? 0 : (message.size.count + part) / parts},
                                        .priority = message.priority,
                                        .verb = message.verb,
                                        .key = connection.key(part),
                                        .long_lived = message.lane != no_id,
                                        .source_port = connection.source_port(part),
                                        .destination_port = message.destination_port,
                                        .channel = around_.entries[entry_].channel,
                                        .notice = notice,
                                        .handle = handle},
                                       idle_size);
    if (!posted) set_alarm(now(), Alarm::failure, handle);
    if (posted && part == 0) note(*posted);
  }
}

void Host::send(const Message& message) {
  if (message.to == id_ || message.to >= around_.fabric.host_count)
    throw std::logic_error("a message has no other host to go to");
  if (message.verb != Verb::read) {
    const Notice notice{.tag = message.tag, .purpose = message.notify ? Notice::notify : Notice::none};
    return post(message, begin_transfer(message, Transfer::ordinary), notice);
  }
  const std::uint32_t read = begin_transfer(message, Transfer::ordinary);
  const std::uint32_t request = begin_transfer(message, Transfer::read_request);
  transfers_[request].token = static_cast<std::uint32_t>(transfers_[read].record.serial);
  open_reads_[transfers_[request].token] = read;
  post(message, request,
       {.tag = message.tag, .purpose = message.notify ? Notice::read_and_notify : Notice::read_request});
  transfers_[read].record.idle_time = transfers_[request].record.idle_time;
}

void Host::reduce(std::uint32_t group, Bytes size, int priority, std::uint64_t token) {
  const EntryPlan::Reduction& reduction = around_.entries[entry_].reductions.at(group);
  const std::uint32_t handle =
      begin_transfer({.to = id_, .size = size, .priority = priority, .token = token}, Transfer::ordinary);
  transfers_[handle].parts_left = 1;
  endpoint_.post({.to = reduction.group,
                  .size = size,
                  .priority = priority,
                  .key = key_of(purpose("reduction"), reduction.group) >> 1,
                  .long_lived = true,
                  .reduction_slots = reduction.slots,
                  .reduction_port = reduction.ports.at(id_),
                  .handle = handle},
                 size);
}

void Host::answer_read(HostId from, const Notice& request) {
  const Message response{.to = from,
                         .size = {request.value},
                         .priority = request.priority,
                         .verb = Verb::send,
                         .lane = read_response_lane,
                         .queue_pairs = request.parts,
                         .token = request.message};
  const std::uint32_t handle = begin_transfer(response, Transfer::read_response);
  post(response, handle, {.tag = request.message, .purpose = Notice::read_response});
}

void Host::on_notice(HostId from, const Notice& notice) {
  Application* application = enter(notice.entry);
  if (notice.purpose == Notice::read_request || notice.purpose == Notice::read_and_notify) {
    answer_read(from, notice);
    if (notice.purpose == Notice::read_request) return;
  } else if (notice.parts > 1) {
    const std::uint64_t message = std::uint64_t{from} << 32 | notice.message;
    if (++parts_received_[message] < notice.parts) return;
    parts_received_.erase(message);
  }
  if (notice.purpose == Notice::read_response) return on_read_answered(notice.tag, true);
  if (application != nullptr) application->on_received(*this, from, notice.tag, Bytes{notice.value});
}

// A READ ends when its response is here, or when its request or its response fails, whichever comes first.
void Host::on_read_answered(std::uint64_t serial, bool delivered) {
  const std::uint32_t* handle = open_reads_.find(serial);
  if (handle == nullptr) return;
  const std::uint32_t read = *handle;
  open_reads_.erase(serial);
  transfers_[read].failed = !delivered;
  end_transfer(read);
}

void Host::on_completed(std::uint32_t handle, bool delivered) {
  Transfer& transfer = transfers_[handle];
  transfer.failed = transfer.failed || !delivered;
  if (--transfer.parts_left == 0) end_transfer(handle);
}

void Host::end_transfer(std::uint32_t handle) {
  Transfer transfer = std::exchange(transfers_[handle], {});
  free_handles_.push_back(handle);
  if (transfer.role == Transfer::read_request) {
    if (transfer.failed) on_read_answered(transfer.token, false);
  } else if (transfer.role == Transfer::read_response) {
    if (transfer.failed)
      endpoint_.signal(transfer.record.dst, around_.control_delay,
                       {.tag = transfer.token, .purpose = Notice::read_response});
  } else {
    transfer.record.end = now();
    if (!transfer.failed) transfer.record.acknowledged = transfer.record.size;
    transfer.record.outcome = transfer.failed ? FlowRecord::Outcome::failed : FlowRecord::Outcome::completed;
    around_.ended_flows.push_back(transfer.record);
    enter(transfer.record.entry)->on_sent(*this, transfer.token, !transfer.failed);
  }
}

void Host::append_unfinished(std::vector<FlowRecord>& flows) const {
  std::map<std::uint32_t, Bytes> left;
  endpoint_.for_each_unacknowledged([&](std::uint32_t handle, Bytes size) { left[handle] += size; });
  for (std::uint32_t handle = 0; handle < transfers_.size(); ++handle) {
    if (transfers_[handle].role != Transfer::ordinary) continue;
    FlowRecord& flow = flows.emplace_back(transfers_[handle].record);
    if (left.contains(handle)) flow.acknowledged = flow.size - left[handle];
  }
}

}  // namespace nodrop
