"""The congestion control that CONTRIBUTING.md adds, in the scenario that it prints."""

import re
import unittest
from pathlib import Path
from unittest import mock

import program

STOCK = program.PROGRAM
program.PROGRAM = str(Path(STOCK).parent / "tests/extension/nodrop_with_aimd")
SCENARIO = re.search("```toml\n(.*?)```", (program.ROOT / "CONTRIBUTING.md").read_text(), re.S)[1]
LINK_GBPS = 40 * 4096 / (4096 + 82)  # of payload


class Aimd(program.ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("aimd.toml", SCENARIO)

    def run_with(self, *settings):
        return self.ask("run", "aimd.toml", *(word for setting in settings for word in ("--set", setting)))

    def test_the_file_is_what_adds_it(self):
        with mock.patch.object(program, "PROGRAM", STOCK):
            self.assertIn('unknown key "nic.aimd"', self.call("run", "aimd.toml", status=2).stderr)

    def test_a_sawtooth_uses_the_mean_of_its_top_and_bottom(self):
        for keep in (0.3, 0.5, 0.7):
            summary = self.run_with(f"nic.aimd.keep={keep}")
            use = summary["traffic"]["flow"]["goodput_gbps"] / LINK_GBPS
            self.assertAlmostEqual(use, (1 + keep) / 2, delta=0.02, msg=keep)
            self.assertEqual(summary["pfc"]["pause_frames"], 0)

    def test_without_marks_it_keeps_the_line_rate(self):
        summary = self.run_with("switch.ecn.mode=off", "traffic.flow.size=100MB")
        self.assertAlmostEqual(summary["traffic"]["flow"]["goodput_gbps"] / LINK_GBPS, 1, delta=0.005)

    def test_its_settings_are_checked_and_documented(self):
        error = self.call("run", "aimd.toml", "--set", "nic.aimd.keep=1", status=2).stderr
        self.assertIn("use a value from 0.1 to 0.99", error)
        self.assertIn('| `additive` | rate, 1Mbps to 100G | `"100Mbps"` |', self.call("schema", "--markdown").stdout)

    def test_check_knows_that_it_waits_for_marks(self):
        def warns(cc):
            checked = self.ask("check", "aimd.toml", "--set", "switch.ecn.mode=off", "--set", f"nic.cc={cc}")
            return any(finding["rule"] == "pfc-before-ecn" for finding in checked["findings"])

        self.assertEqual((warns("aimd"), warns("timely")), (True, False))


if __name__ == "__main__":
    unittest.main()
