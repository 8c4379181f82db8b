// What has been counted between two captures.
#include <gtest/gtest.h>

#include "formats/counters/readings.hpp"

namespace nodrop::counters {
namespace {

using enum Counter;

const PortReadings& only_port(const Snapshot& snapshot) { return snapshot.devices.at(0).ports.at(0); }

Snapshot nic_with(std::uint64_t errors, std::uint64_t pauses) {
  return read_snapshot_text("a@b:~$ ethtool -S eth0\nrx_crc_errors_phy: " + std::to_string(errors) +
                                "\ntx_prio3_pause: " + std::to_string(pauses) + "\nrx_prio3_pause: 0\n",
                            "f");
}

TEST(CounterGrowth, SeesResetsAndWraps) {
  struct Case {
    std::uint64_t errors_before, errors_now, pauses_now, errors_grew, pauses_grew;
    std::string note;
  };
  for (const Case& each :
       {Case{10, 14, 130, 4, 30, ""}, Case{10, 10, 100, 0, 0, "no-growth"}, Case{10, 3, 130, 3, 130, "counter-reset"},
        Case{4'294'967'290, 4, 130, 10, 30, "counter-wrap"}, Case{4'294'967'290, 4, 0, 4, 0, "counter-reset"},
        Case{UINT64_MAX - 2, 4, 100, 7, 0, "counter-wrap"}}) {
    Snapshot now = nic_with(each.errors_now, each.pauses_now);
    const std::vector<Finding> notes = subtract(now, nic_with(each.errors_before, 100));
    EXPECT_EQ(only_port(now).total(crc_errors), each.errors_grew);
    EXPECT_EQ(only_port(now).total(pauses_sent), each.pauses_grew);
    EXPECT_EQ(notes.empty() ? "" : notes[0].rule, each.note);
  }
}

TEST(CounterGrowth, ATotalWithNoEarlierReadingIsNoGrowth) {
  Snapshot now = nic_with(500, 7);
  const std::vector<Finding> notes =
      subtract(now, read_snapshot_text("a@b:~$ ethtool -S eth0\ntx_prio3_pause: 0\n", "f"));
  EXPECT_FALSE(only_port(now).has(crc_errors));
  EXPECT_EQ(notes.at(0).rule, "no-earlier-counters");

  now = nic_with(500, 7);  // unless the earlier capture has left out its zeros
  subtract(now, read_snapshot_text("a@b:~$ ethtool -S eth0 | grep -v ': 0'\ntx_prio3_pause: 2\n", "f"));
  EXPECT_EQ(only_port(now).total(crc_errors), 500);
  EXPECT_THROW(subtract(now, read_snapshot_text("a@c:~$ ethtool -S eth0\ntx_prio3_pause: 2\n", "f")), InputError);
}

}  // namespace
}  // namespace nodrop::counters
