"""The man page and the completions, in the programs that read them."""

import re
import subprocess
import unittest
from pathlib import Path

from program import PROGRAM, ProgramTest

HELP = Path(PROGRAM).parent / "shell-help"

# zsh completes only in a terminal, so this one types into another, which then prints its line.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=(\$PWD \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'show() { print "\nLINE $BUFFER THE""END" }; zle -N show; bindkey "^T" show; print RE""ADY'
zpty -r shell seen '*READY*'
zpty -n -w shell "$1"$'\t\C-t'
zpty -r shell seen '*THEEND*'
print -r -- "$seen"
"""


class ShellHelp(ProgramTest):
    def output(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120, check=True)
        self.assertEqual(done.stderr, "")
        return done.stdout

    def bash(self, line):
        script = ('compopt() { :; }; source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _nodrop;'
                  'echo "${COMPREPLY[@]}"')
        return self.output("bash", "-c", script, HELP / "nodrop.bash", *line.split(" ")).split()

    def fish(self, line):
        offers = self.output("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                             HELP / "nodrop.fish", line)
        return [offer.split("\t")[0] for offer in offers.splitlines()]

    def zsh(self, line):
        self.write("_nodrop", (HELP / "nodrop.zsh").read_text())
        return re.findall(r"LINE .* (\S+) +THEEND", self.output("zsh", "-fc", ZSH, "zsh", line))

    def test_each_shell_offers_commands_flags_choices_and_keys(self):
        cases = {"nodrop sw": "sweep", "nodrop run --appr": "--approximate", "nodrop import hts": "htsim",
                 "nodrop init deadlock-w": "deadlock-watchdog", "nodrop run --set topology.spee": "topology.speed"}
        for shell in (self.bash, self.fish, self.zsh):
            for line, word in cases.items():
                with self.subTest(shell=shell.__name__, line=line):
                    self.assertEqual({offer.rstrip("=") for offer in shell(line)}, {word})

    def test_the_man_page_has_every_flag_of_every_command(self):
        page = self.output("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", "-rHY=0", HELP / "nodrop.1")
        commands = re.findall(r"^  ([a-z]+)  ", self.call("--help").stdout, re.MULTILINE)
        self.assertIn("sweep", commands)
        for command in commands:
            section = page.split(f"\n   nodrop {command}")[1].split("\n   nodrop ")[0]
            for flag in set(re.findall(r"--[a-z-]+", self.call(command, "--help").stdout)) - {"--help"}:
                self.assertIn(flag, section, command)


if __name__ == "__main__":
    unittest.main()
