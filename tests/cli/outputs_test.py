"""No command loses a file of the user's, and an output folder holds one result."""

import resource
import shutil
import signal
import subprocess
import unittest

from program import PROGRAM, ROOT, ProgramTest

FABRIC = """[topology]
kind = "leaf-spine"
leaves = 2
spines = 4
hosts_per_leaf = 2
"""
SMALL = FABRIC + '[[traffic]]\nkind = "flow"\nfrom = 1\nto = 2\nsize = "100KB"\n'
RING = (ROOT / "tests/frozen/1.0/ring.toml").read_text()
CONFIG = (ROOT / "tests/frozen/1.0/configs/tor.cfg").read_text()
JOB = "train.py --num-layers 2 --hidden-size 96 --num-attention-heads 4 --seq-length 16 --micro-batch-size 1 --bf16"

# The file that each writes, and an addition with which it writes other bytes.
WRITERS = [
    ("init incast -o x.toml", "x.toml", ""),
    ("run s.toml --out o", "o/flows.csv", "--set traffic.0.size=1KB"),
    ("run s.toml --out o", "o/report.html", "--set traffic.0.size=1KB"),
    ("run s.toml --pcap host1,leaf0", "host1-leaf0.pcap", "--snaplen 64"),
    ("sweep s.toml --vary seed=1,2 --out o", "o/sweep.csv", "--goal tail"),
    ("tune s.toml --budget 8 -o x.toml", "x.toml", "--set seed=2"),
    ("check ring.toml --witness x.toml", "x.toml", "--set seed=2"),
    ("design --servers 4 -o x.toml", "x.toml", "--servers 8"),
    ("design --servers 4 --cabling x.csv", "x.csv", "--servers 8"),
    ("import config tor.cfg -o x.toml", "x.toml", "--assume cable=30m"),
    ("import megatron job.sh -o x.toml", "x.toml", "--assume gpus=16"),
    ("run s.toml --counters x.txt", "x.txt", "--set traffic.0.size=1KB"),
    ("diagnose s.toml counters.txt --out o", "o/diagnosis.json", ""),
    ("busbw s.toml --to 1KiB --out o", "o/busbw.csv", "--from 512"),
    ("export eos s.toml -o o", "o/leaf0.cfg", "--set topology.spines=2"),
    ("export ns3 s.toml -o o", "o/topology.txt", "--set topology.spines=2"),
    ("export dot s.toml -o o", "o/fabric.dot", "--set topology.spines=2"),
]


class Outputs(ProgramTest):
    def setUp(self):
        super().setUp()
        for name, text in (("s.toml", SMALL), ("ring.toml", RING), ("tor.cfg", CONFIG), ("job.sh", JOB)):
            self.write(name, text)
        self.do("run s.toml --counters counters.txt")

    def do(self, line, status=None):
        return self.call(*line.split(), status=int(line.startswith("check")) if status is None else status)

    def files(self, folder="."):
        root = self.folder / folder
        return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}

    def refused(self, line, name):
        before = self.files()
        self.assertRegex(self.do(line, 2).stderr, f"(?s){name}: .*--force")
        self.assertEqual(self.files(), before)

    def test_every_command_replaces_only_its_own_unedited_files(self):
        for line, name, other in WRITERS:
            with self.subTest(line):
                self.setUp()
                (self.folder / "o").mkdir()
                self.write(name, "mine")
                self.refused(line, name)
                self.do(line + " --force")
                first = self.files()[name]
                self.do(f"{line} {other}")
                self.assertEqual(self.files()[name] != first, bool(other))
                self.write(name, first + b"# edited\n")
                self.refused(line, name)

    def test_not_even_force_replaces_an_input(self):
        self.write("flows.csv", "src,dst,bytes\n0,1,1MB\n")
        self.write("t.toml", FABRIC + '[[traffic]]\nkind = "trace"\nfile = "flows.csv"\n')
        (self.folder / "link").symlink_to(self.folder)
        for line, name in (("run t.toml --out .", "flows.csv"), ("run t.toml --out link", "flows.csv"),
                           ("import config tor.cfg -o ./tor.cfg", "tor.cfg"),
                           ("check ring.toml --witness ring.toml", "ring.toml"),
                           ("tune s.toml --workload t.toml --budget 16 -o t.toml", "t.toml")):
            self.refused(line + " --force", name)
        self.do("run s.toml --out o")
        self.refused("run t.toml --set traffic.0.file=o/flows.csv --out o", "flows.csv")

    def test_an_import_may_be_repeated_inside_the_folder_that_it_reads(self):
        (self.folder / "c").mkdir()
        self.write("c/tor.cfg", CONFIG)
        self.do("import config c -o c/site.toml")
        self.do("import config c -o c/site.toml --assume cable=30m")
        self.refused("import config c -o c/tor.cfg --force", "tor.cfg")
        self.write("c/intent.toml", "[roce]\ndscp = 26\n")
        self.refused("import config c -o c/intent.toml --force", "intent.toml")

    def test_a_folder_holds_one_result(self):
        self.do("export eos s.toml -o o")
        self.do("run s.toml --out o --set monitor.queue.high=1KB --pcap host1,leaf0")
        self.write("o/notes.txt", "mine")
        before = set(self.files("o"))
        self.do("export eos s.toml --set topology.spines=2 -o o")
        self.do("run s.toml --out o")
        self.assertEqual(before - set(self.files("o")), {"spine2.cfg", "spine3.cfg", "queues.csv", "host1-leaf0.pcap"})
        self.do("export sonic s.toml -o o")
        self.assertFalse(list(self.folder.glob("o/*.cfg")))

    def test_a_report_is_never_beside_another_results_tables(self):
        self.do("run s.toml --out o")
        run = set(self.files("o"))
        self.do("diagnose s.toml counters.txt --out o")
        self.assertEqual(set(self.files("o")), {".nodrop-written", "diagnosis.json", "report.html"})
        self.do("run s.toml --out o")
        self.assertEqual(set(self.files("o")), run)

    def test_a_file_that_the_user_named_outlives_the_result_beside_it(self):
        self.do("run s.toml --out o --counters o/first.txt")
        self.do("run s.toml --out o --counters o/second.txt")
        self.do("diagnose s.toml o/second.txt --out o")
        self.assertLessEqual({"first.txt", "second.txt"}, set(self.files("o")))

    def test_an_edited_file_is_not_removed_as_stale(self):
        self.do("export eos s.toml -o o")
        self.write("o/spine3.cfg", "edited")
        self.refused("export eos s.toml --set topology.spines=2 -o o", "spine3.cfg")

    def test_a_list_cannot_reach_outside_its_folder(self):
        self.do("export dot s.toml -o o")
        listed = self.folder / "o/.nodrop-written"
        listed.write_text(listed.read_text().replace("fabric.dot", "../fabric.dot"))
        (self.folder / "o/fabric.dot").rename(self.folder / "fabric.dot")
        self.do("export dot s.toml -o o --force")
        self.assertIn("fabric.dot", self.files())

    def test_a_failed_write_leaves_the_earlier_result_whole(self):
        def little_room():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))  # enough for all but the report

        self.do("run s.toml --out o")
        before = self.files("o")
        done = subprocess.run([PROGRAM, "run", "s.toml", "--set", "traffic.0.size=1KB", "--out", "o"], cwd=self.folder,
                              capture_output=True, text=True, preexec_fn=little_room)
        self.assertEqual((done.returncode, self.files("o")), (3, before), done.stderr)

    def test_a_result_of_version_1_0_is_moved_aside(self):
        shutil.copytree(ROOT / "tests/frozen/1.0/stored", self.folder / "o")
        before = self.files("o")
        self.assertIn("o/earlier", self.do("run s.toml --out o").stderr)
        self.do("run s.toml --out o")
        self.assertEqual(self.files("o/earlier"), {name: before[name] for name in ("summary.json", "flows.csv")})
        self.assertEqual(self.files("o")["site.toml"], before["site.toml"])

    def test_two_outputs_cannot_share_a_name(self):
        self.assertIn("two of", self.do("design --servers 4 -o x --cabling ./x", 2).stderr)
        self.assertNotIn("x", self.files())


if __name__ == "__main__":
    unittest.main()
