"""The commands as a new user meets them."""

import csv
import json
import os
import pty
import signal
import subprocess
import unittest

from program import PROGRAM, ROOT, ProgramTest, is_quick

PLAIN = """[topology]
kind = "star"
hosts = 3

[[traffic]]
kind = "incast"
from = "1-2"
to = 0
size = "1MB"
"""


class Examples(ProgramTest):
    def test_every_example_meets_its_own_expectations(self):
        examples = sorted((ROOT / "examples").glob("*.toml"))
        self.assertGreater(len(examples), 20)
        for example in examples:
            with self.subTest(example.name):
                text = example.read_text()
                self.assertIn("[expect]", text)
                self.call("init", example.stem)
                if not is_quick(example) and os.environ.get("NODROP_EXAMPLES") != "large":
                    self.call("show", example.name)
                    continue
                summary = self.ask("run", example.name, status=1 if "exit status 1" in text else 0)
                self.assertEqual([finding for finding in summary["findings"] if finding["rule"] == "expect"], [])

    def test_init_lists_the_examples_and_overwrites_nothing(self):
        self.assertIn("incast", self.call("init").stdout)
        self.write("scenario.toml", "mine")
        self.assertIn("--force", self.call("init", status=2).stderr)
        self.assertEqual((self.folder / "scenario.toml").read_text(), "mine")
        self.assertIn('"incast"?', self.call("init", "incats", status=2).stderr)


class Reference(ProgramTest):
    def test_the_page_is_current(self):
        page = (ROOT / "docs/reference.md").read_text()
        self.assertTrue(self.call("schema", "--markdown").stdout == page,
                        "run: build/nodrop schema --markdown > docs/reference.md")

    def test_the_schema_has_the_keys(self):
        keys = json.loads(self.call("schema").stdout)["properties"]
        self.assertEqual(keys["switch"]["properties"]["ecn"]["properties"]["probability"]["default"], 0.2)
        self.assertIn("preset", keys["nic"]["properties"]["dcqcn"]["properties"])
        self.assertIn("size", keys["traffic"]["items"]["properties"])


class Running(ProgramTest):
    def start(self, *arguments, **options):
        self.write("long.toml", PLAIN.replace("1MB", "10TB"))
        child = subprocess.Popen([PROGRAM, "run", "long.toml", "--exact", *arguments], cwd=self.folder,
                                 stdout=subprocess.PIPE, **options)
        self.addCleanup(child.stdout.close)
        self.addCleanup(child.kill)
        return child

    def test_files_agree_with_the_summary(self):
        summary = self.ask("run", self.write("s.toml", PLAIN), "--out", "a/b")
        self.assertEqual(json.loads((self.folder / "a/b/summary.json").read_text()), summary)
        flows = list(csv.DictReader((self.folder / "a/b/flows.csv").read_text().splitlines()))
        self.assertEqual(sorted(row["src"] for row in flows), ["host1", "host2"])
        self.assertEqual(max(float(row["fct_us"]) for row in flows), summary["fct_us"]["max"])
        ports = list(csv.DictReader((self.folder / "a/b/ports.csv").read_text().splitlines()))
        self.assertEqual([row["tx_frames"] for row in ports if row["peer"] == "host0"], [str(2 * 245)])

    def test_ctrl_c_gives_the_results_so_far_after_a_progress_bar(self):
        terminal, its_other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        child = self.start("--json", "--out", "out", stderr=its_other_end)
        os.close(its_other_end)
        self.assertIn(b"%", os.read(terminal, 1000))
        child.send_signal(signal.SIGINT)
        summary = json.loads(child.communicate(timeout=60)[0])
        self.assertEqual((child.returncode, summary["status"]), (130, "interrupted"))
        self.assertGreater(summary["bytes"]["delivered"], 0)
        self.assertEqual((self.folder / "out/flows.csv").read_text().count("unfinished"), 2)

    def test_a_killed_run_leaves_the_old_results(self):
        self.call("run", self.write("s.toml", PLAIN), "--out", "out")
        before = (self.folder / "out/flows.csv").read_text()
        terminal, its_other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        child = self.start("--out", "out", stderr=its_other_end)
        os.close(its_other_end)
        self.assertIn(b"%", os.read(terminal, 1000))
        child.kill()
        child.wait()
        self.assertEqual((self.folder / "out/flows.csv").read_text(), before)

    def test_a_full_disk_is_an_error(self):
        (self.folder / "out").mkdir()
        (self.folder / "out/ports.csv").symlink_to("/dev/full")
        self.assertIn("No space left", self.call("run", self.write("s.toml", PLAIN), "--out", "out", status=3).stderr)

    def test_a_run_names_a_key_without_effect(self):
        name = self.write("s.toml", PLAIN)
        self.assertNotIn("no-effect", self.call("run", name).stdout)
        for flags in ([], ["--json"]):
            self.assertIn("switch.balance.cell_size has no effect",
                          self.call("run", name, "--set", "switch.balance.cell_size=128", *flags).stdout)

    def test_a_sweep_names_each_key_without_effect_and_in_how_many_runs(self):
        printed = self.call("sweep", self.write("s.toml", PLAIN), "--set", "nic.dcqcn.gain=0.1",
                            "--vary", "nic.cc=dcqcn,hpcc", "--vary", "switch.balance.cell_size=128,256").stdout
        said = " ".join(printed.split())
        self.assertRegex(said, r"In every run, [^:]*: switch.balance.cell_size has no effect")
        self.assertRegex(said, r"In 2 of 4 runs, as with .hpcc[^:]*: nic.dcqcn has no effect")

    def test_a_sweep_names_a_variable_of_nccl_without_bearing(self):
        name = self.write("s.toml", PLAIN + '[[traffic]]\nkind = "collective"\nop = "allreduce"\nsize = "1KB"\n')
        printed = self.call("sweep", name, "--set", "server.model=h100", "--set", "nccl.env=NCCL_DEBUG=INFO",
                            "--vary", "seed=1,2").stdout
        self.assertEqual(printed.count("no bearing on the model: NCCL_DEBUG"), 1)

    def test_busbw_and_tune_name_a_key_without_effect(self):
        ring = self.write("s.toml", PLAIN + '[[traffic]]\nkind = "collective"\nop = "allreduce"\nsize = "1KB"\n')
        for command in (["busbw", "--to", "2KiB"], ["tune", "--budget", "40"]):
            done = self.call(*command, ring, "--set", "switch.balance.cell_size=128", "--set", "nic.flowlet_size=1MB")
            said = " ".join((done.stdout + done.stderr).split())
            for key in ("switch.balance.cell_size", "nic.flowlet_size"):
                self.assertEqual(said.count(key + " has no effect"), 1, command)

    def test_expectations_set_the_exit_status(self):
        def status(bound, expected):
            return self.call("run", self.write("s.toml", f"{PLAIN}[expect]\n{bound}\n"), status=expected)

        for bound in ('end_us = "160..170"', 'end_us = { max = "1ms" }', '"fct_us.max" = ">= 100"',
                      'traffic.incast.goodput_gbps = "> 90"', 'status = "Completed"'):
            status(bound, 0)
        self.assertIn("expected < 100", status('end_us = "< 100"', 1).stdout)
        self.assertIn('s.toml:11:18: the summary has no figure "droped"', status("packets.droped = 0", 2).stderr)
        self.assertIn("s.toml:11", status('end_us = "soon"', 2).stderr)

    def test_an_unused_column_is_named_where_people_look(self):
        self.write("f.csv", "src,dst,bytes,begins\n0,1,1KB,5us\n")
        self.write("t.toml", PLAIN.split("kind = \"incast\"")[0] + 'kind = "trace"\nfile = "f.csv"\n')
        self.assertIn('"begins" is not used', self.call("run", "t.toml").stdout)
        for command in (("run", "t.toml", "--json"), ("check", "t.toml")):
            self.assertIn('"begins" is not used', self.call(*command).stderr)

    def test_bad_usage_is_status_2(self):
        self.write("s.toml", PLAIN)
        for arguments, word in ((["rnu"], '"run"?'), (["run"], "SCENARIO"), (["run", "none.toml"], "none.toml"),
                                (["run", "s.toml", "--threads", "0"], "--threads"), (["run", "."], "folder"),
                                (["run", "s.toml", "--set", "seed"], "KEY=VALUE"),
                                (["show", "s.toml", "--set", "nic.cc=fast"], "fast"),
                                (["show", "s.toml", "--set", "traffic.incast.to=9"], "9")):
            self.assertIn(word, self.call(*arguments, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
