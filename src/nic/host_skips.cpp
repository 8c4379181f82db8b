// What a host does for an approximate run. A message is shortened in the part that has not been sent, so neither the
// packets in flight nor the receiver notice.
#include "nic/host.hpp"
#include "scenario/nic_settings.hpp"

namespace nodrop {
namespace {

void shorten_work(QueuePair& pair, std::int64_t packets) {
  for (std::size_t i = pair.oldest; i < pair.works.size(); ++i) {
    QueuePair::Work& work = pair.works[i];
    if (work.first > pair.sent_end) work.first -= packets;
    if (work.end > pair.sent_end) work.end -= packets;
  }
  pair.posted_end -= packets;
  pair.oldest_end = pair.works[pair.oldest].end;
  pair.plain_until = 0;
}

}  // namespace

void Host::survey(const Recurs& recurs, HostSurvey& survey) const {
  for (const Alarm& alarm : alarms_) {
    if (alarm.type != Alarm::wake || !recurs(alarm.entry, alarm.token))
      survey.next_alarm = std::min(survey.next_alarm, alarm.at);
  }
  if (nic_.receive_buffer_) survey.held.emplace(id_, nic_.receive_buffer_->held / nic_.settings_.rdma_mtu);
  for (const std::unique_ptr<QueuePair>& pair : nic_.pairs_) {
    if (!pair || pair->is_idle()) continue;
    if (const CongestionControl* control = pair->control.get()) {
      if (control->rate < static_cast<double>(nic_.ports_[pair->port].link.speed().count))
        survey.slowed.emplace(std::uint64_t{id_} << 32 | pair->head.qp, control->rate);
      survey.has_window = survey.has_window || control->window;
    }
    const std::span<const QueuePair::Work> works = std::span(pair->works).subspan(pair->oldest);
    const auto recurring = std::ranges::count_if(works, [&](const QueuePair::Work& work) {
      const Transfer& transfer = transfers_[work.handle];
      return transfer.role == Transfer::ordinary && recurs(transfer.record.entry, transfer.token);
    });
    if (recurring == std::ssize(works)) continue;
    // The switches add up contributions packet by packet, so those cannot be cut at different places.
    const bool is_amid = recurring == 0 && pair->head.kind == Kind::data && works.front().first < pair->sent_end;
    survey.messages.push_back(
        {.head = pair->head,
         .sent = pair->sent_end,
         .last_sent = pair->last_send,
         .spare = is_amid ? std::max<std::int64_t>(works.front().end - pair->sent_end - 1, 0) : 0});
  }
}

void Host::shorten(const LongMessage& message, std::int64_t packets) {
  shorten_work(*nic_.find_pair(message.head.qp), packets);
  around_.workspace.tally.delivered += packets * Bytes{message.head.payload};
}

void Host::count_skipped(Bytes sent_and_delivered) {
  around_.workspace.tally.offered += sent_and_delivered;
  around_.workspace.tally.delivered += sent_and_delivered;
}

// The engine's timers for alarms that come nearer cannot be cancelled. They will find nothing due.
void Host::skip(Time time, const Recurs& recurs, Time quiet_since) {
  skipped_ += time;
  for (const std::unique_ptr<QueuePair>& pair : nic_.pairs_) {
    if (!pair || !pair->control || !pair->is_idle() || pair->last_send > quiet_since) continue;
    pair->control->grow_older(time);
    pair->due = pair->control->due;
  }
  for (Transfer& transfer : transfers_) {
    if (transfer.role == Transfer::ordinary && recurs(transfer.record.entry, transfer.token))
      transfer.record.start += time;
  }
  for (Alarm& alarm : alarms_) {
    if (alarm.type == Alarm::wake && recurs(alarm.entry, alarm.token)) {
      alarm.at = std::min(alarm.at + time, never - 1_s);
    } else {
      nic_.wake_client(alarm.at - skipped_);
    }
  }
  std::ranges::make_heap(alarms_, std::greater{});
}

}  // namespace nodrop
