"""Follows docs/switch-tutorial.md."""

import shutil
import unittest

from program import ROOT, ProgramTest

TRAFFIC = '\n[[traffic]]\nkind = "incast"\nfrom = "leaf1-*"\nto = "leaf2-Ethernet1"\nsize = "2MB"\n'


class SwitchTutorial(ProgramTest):
    def drops(self):
        self.call("import", "config", "configs", "-o", "fabric.toml")
        self.write("loaded.toml", (self.folder / "fabric.toml").read_text() + TRAFFIC)
        return self.ask("run", "loaded.toml")["packets"]["dropped"]

    def test_the_mistake_is_found_loses_packets_and_is_mended_by_its_fix(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "configs")
        self.assertGreater(self.drops(), 0)
        errors = [f for f in self.ask("check", "fabric.toml", status=1)["findings"] if f["severity"] == "error"]
        self.assertEqual([(f["rule"], f["where"][0]) for f in errors], [("headroom", "configs/leaf2.cfg:5:1")])
        self.write("configs/leaf2.cfg", (self.folder / "configs/leaf2.cfg").read_text() + errors[0]["fix"] + "\n")
        self.assertEqual(self.drops(), 0)
        self.call("check", "fabric.toml")

    def test_a_run_points_at_the_line_too(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "configs")
        self.drops()
        [drops] = [f for f in self.ask("run", "loaded.toml")["findings"] if f["rule"] == "drops"]
        self.assertEqual(drops["where"][0], "configs/leaf2.cfg:5:1")

    def test_an_export_replaces_only_an_earlier_export(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "configs")
        self.call("import", "config", "configs", "-o", "fabric.toml")
        before = {path: path.read_text() for path in (self.folder / "configs").iterdir()}
        self.assertIn("leaf1.cfg", self.call("export", "eos", "fabric.toml", "-o", "configs", status=2).stderr)
        self.assertEqual({path: path.read_text() for path in (self.folder / "configs").iterdir()}, before)
        for _ in range(2):
            self.call("export", "eos", "fabric.toml", "-o", "commands")

    def test_a_broken_file_leaves_nothing_written(self):
        shutil.copytree(ROOT / "docs/switch-tutorial", self.folder / "configs")
        self.write("configs/leaf3.json", '{"PORT": {"Ethernet0": {"speed"')
        self.assertIn("leaf3.json:1", self.call("import", "config", "configs", "-o", "fabric.toml", status=2).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["configs"])


if __name__ == "__main__":
    unittest.main()
