"""UET, MRC, Spectrum-X and Swift in the flow engine: against closed forms, and beside the packet engine."""

import sys
import unittest
from pathlib import Path

from program import PROGRAM, ROOT, ProgramTest

sys.path.insert(0, str(ROOT / "bench"))
from flow_errors import compare, is_doubted  # noqa: E402
from flow_transports import TRANSPORTS, cases, clos, drawn  # noqa: E402
from measure import Nodrop  # noqa: E402

# On the wire, with preamble and gap, at 400G.
US_FOR_A_UET_BYTE = (4096 + 106 + 20) / 4096 * 8 / 400e3


class Transports(ProgramTest):
    def setUp(self):
        super().setUp()
        self.nodrop = Nodrop(Path(PROGRAM), self.folder)

    def by_flows(self, scenario):
        self.nodrop.write(scenario)
        return self.nodrop.run("--approximate")[0]

    def test_a_long_incast_fills_the_receivers_link(self):
        summary = self.by_flows(clos({"kind": "incast", "to": 0, "size": "8MB"}) | {"nic.transport": "uet"})
        self.assertAlmostEqual(summary["end_us"] / (15 * 8e6 * US_FOR_A_UET_BYTE), 1, delta=0.01)
        self.assertFalse(is_doubted(summary))

    def test_one_connection_takes_all_planes(self):
        lone = clos({"kind": "flow", "from": 0, "to": 4, "size": "256MB"}, planes=4)
        summary = self.by_flows(lone | {"nic.transport": "uet"})
        self.assertAlmostEqual(summary["end_us"] / (256e6 * US_FOR_A_UET_BYTE / 4), 1, delta=0.01)

    def test_congestion_is_followed_without_doubt(self):
        for case in ("permutation, 32 MB", "the same, 2:1", "all-to-all, 2:1"):
            for transport in ("UET", "MRC"):
                with self.subTest(case=case, transport=transport):
                    pair = compare(self.nodrop, cases()[case] | {"nic": TRANSPORTS[transport]})
                    self.assertLess(abs(pair.error), 0.08)
                    self.assertFalse(pair.doubted)

    def test_mrc_leaves_a_dead_path_as_packets_do(self):
        pair = compare(self.nodrop, cases()["the same, a link fails"] | {"nic": TRANSPORTS["MRC"]})
        self.assertLess(abs(pair.error), 0.08)
        self.assertFalse(pair.doubted)

    def test_what_it_cannot_follow_is_doubted(self):
        for case, transport in (("incast, 15 x 256 KB", "UET"), ("the same, a link at 100G", "MRC"),
                                ("the same, a link at 100G", "Spectrum-X"), ("the same, a link fails", "UET")):
            with self.subTest(case=case, transport=transport):
                self.assertTrue(is_doubted(self.by_flows(cases()[case] | {"nic": TRANSPORTS[transport]})))

    def test_link_retry_removes_the_doubt_of_a_rare_loss_only(self):
        for has_retry, rate, doubted in ((False, 1e-10, True), (True, 1e-10, False), (True, 1e-6, True)):
            scenario = clos({"kind": "flow", "from": 0, "to": 4, "size": "8MB"}, link_retry=has_retry)
            fault = {"kind": "loss", "link": ["host0", "leaf0"], "bit_error_rate": rate}
            summary = self.by_flows(scenario | {"fault": [fault]})
            self.assertEqual(is_doubted(summary), doubted, (has_retry, rate))
            self.assertIsNone(summary["packets"]["replayed"])

    def test_seeded_scenarios_agree_or_are_doubted(self):
        pairs = [pair for seed in range(40) if (pair := compare(self.nodrop, drawn(seed)))]
        sure = sorted(abs(pair.error) for pair in pairs if not pair.doubted)
        self.assertTrue(all(pair.same_counts for pair in pairs))
        self.assertGreater(len(sure), 15)
        self.assertLess(sure[len(sure) // 2], 0.02)
        self.assertLess(sure[len(sure) * 9 // 10], 0.07)


if __name__ == "__main__":
    unittest.main()
