"""Follows each page as a reader would, from a checkout's root with the program on the PATH.

A page's blocks are taken in order, in one folder:

  sh     is run, unless `<!-- not run: REASON -->` stands before it. A command must end with status 0, or with the one
         that its comment gives as "exit status N". Only the programs in HARMLESS are run.
  toml   is saved, if its first line is a comment with a file's name.
  python is run, with the package that the build made.
  text   is output of the sh block before it. "..." stands for what is left out.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from pages import PAGES, blocks
from program import PROGRAM, ROOT, ProgramTest

# Others, such as those that build or install, could change the machine.
HARMLESS = {"nodrop", "mpirun", "tshark", "cat", "cp", "sed", "true", "false"}
MPI_ANYWHERE = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
                "OMPI_MCA_rmaps_base_oversubscribe": "1"}


def is_whole(command):
    parsed = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return parsed.returncode == 0 and not parsed.stderr and not command.endswith("\\\n")


def commands_in(text):
    command = ""
    for line in text.splitlines(keepends=True):
        command += line
        if is_whole(command):
            yield command
            command = ""
    if command:
        raise ValueError(f"not a whole command: {command}")


def script_of(text):
    """Stops at the first command that ends with another status than the page says."""
    script = ""
    for command in commands_in(text):
        code = re.sub(r"(^|\s)#.*", "", command)
        programs = {part.split()[0] for part in re.split(r"[;&|(`]", code) if part.strip()}
        if not programs or programs - HARMLESS:
            continue
        stated = re.search(r"#.*exit status (\d+)", command)
        status = stated[1] if stated else 0
        script += f'{command}ended=$?; [ $ended = {status} ] || {{ echo "status $ended"; exit 1; }}\n'
    return script


def missing_from(output, shown):
    """The first shown line that the output does not have in that order. Spacing does not count."""
    rest = " ".join(output.split())
    for part in re.split(r"\n|\.\.\.", shown):
        before, found, rest = (rest + " ").partition(" ".join(part.split())) if part.strip() else ("", " ", rest)
        if not found:
            return part
    return None


class Pages(ProgramTest):
    def shell(self, script, place):
        path = f"{Path(PROGRAM).resolve().parent}{os.pathsep}{os.environ['PATH']}"
        settings = {**os.environ, **MPI_ANYWHERE, "PATH": path}
        done = subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=self.folder, env=settings,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              timeout=600)
        self.assertEqual(done.returncode, 0, f"{place}:\n{done.stdout[-3000:]}")
        return done.stdout

    def follow(self, page):
        for name in ("bench", "data", "docs", "examples"):
            shutil.copytree(ROOT / name, self.folder / name)
        (self.folder / "build").mkdir()
        (self.folder / "build/nodrop").symlink_to(Path(PROGRAM).resolve())
        output = None
        for block in blocks(page):
            place = f"{page.name}:{block.line}"
            if block.language == "sh":
                script = "" if block.is_skipped else script_of(block.text)
                output = self.shell(script, place) if script else None
                if block.text.startswith("make demo"):
                    output = self.shell("nodrop run examples/demo.toml", place)
            elif block.language == "python":
                package = Path(PROGRAM).resolve().parent / "python"
                command = ["env", f"PYTHONPATH={package}", sys.executable, "-Bc", block.text]
                output = self.shell(shlex.join(command), place)
            elif block.language == "toml" and (named := re.match(r"# ([\w-]+\.toml)\b", block.text)):
                self.write(named[1], block.text)
            elif block.language == "text" and output is not None:
                self.assertIsNone(missing_from(output, block.text), f"{place} shows this, but the output is:\n{output}")


for shown_page in PAGES:
    if any(block.language in ("sh", "python") for block in blocks(shown_page)):
        setattr(Pages, "test_" + shown_page.stem.replace("-", "_"), lambda self, page=shown_page: self.follow(page))


class Rules(unittest.TestCase):
    def test_what_builds_installs_or_measures_is_never_run(self):
        for line in ("make demo", "cd x && cmake .", "CC=clang make", "python3 -m pip install .", "v/bin/pip install .",
                     "sudo nodrop live", "bench/speed.py", "python3 bench/speed.py", "cat $(git log)", "npm i -g x"):
            self.assertEqual(script_of(line + "\n"), "", line)
        for line in ("nodrop run bench/gpt3-175b.toml", "nodrop init  # then; make changes"):
            self.assertIn(line, script_of(line + "\n"))

    def test_a_wrong_status_or_output_is_noticed(self):
        for text, status in (("false\ntrue\n", 1), ("true  # exit status 1\n", 1), ("false  # exit status 1\n", 0)):
            self.assertEqual(subprocess.run(["bash", "-c", script_of(text)], capture_output=True).returncode, status)
        self.assertIsNone(missing_from("a  b\nc\nd", "a b\n...\nd\n"))
        self.assertEqual(missing_from("a b\nc", "c\na b\n"), "a b")


if __name__ == "__main__":
    unittest.main()
