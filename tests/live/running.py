"""A `nodrop live` that runs beside a test."""

import json
import subprocess
import time

from program import PROGRAM, ProgramTest

PATIENCE = 30  # seconds; only a failing test waits this long


def address(host):
    return f"10.0.0.{host + 1}"


def rules(summary):
    return [finding["rule"] for finding in summary["findings"]]


def wait_for(condition, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.02)
    return result


def stop(process):
    with process:
        process.terminate()
        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()


class Live:
    def __init__(self, test, arguments, wrapper):
        self.log = test.folder / "live.log"
        with open(self.log, "w") as log:
            self.process = test.spawn(*wrapper, PROGRAM, "live", *arguments, "--json", stdin=subprocess.PIPE,
                                      stderr=log)
        self.heard = 0

    def expect(self, text):
        """Waits for text on standard error, and returns what has come since the last call."""
        wait_for(lambda: self.process.poll() is not None or text in self.log.read_text()[self.heard:], repr(text))
        said = self.log.read_text()[self.heard:]
        if text not in said:
            raise AssertionError(f"it ended without saying {text!r}: {said}")
        self.heard += len(said)
        return said

    def command(self, line, answer):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return self.expect(answer)

    def summary(self, command="quit\n", status=0):
        output, _ = self.process.communicate(command, timeout=PATIENCE)
        if self.process.returncode != status:
            raise AssertionError(f"exit status {self.process.returncode}: {self.log.read_text()}")
        return json.loads(output)


class LiveTest(ProgramTest):
    def spawn(self, *command, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **streams}
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, text=True, **streams)
        self.addCleanup(stop, process)
        return process

    def start(self, scenario, endpoints, *flags, wrapper=()):
        """`endpoints` has KIND:NAME for host0, host1 and so on."""
        attach = [f"--attach=host{host}={endpoint}" for host, endpoint in enumerate(endpoints)]
        live = Live(self, [self.write("s.toml", scenario), *attach, *flags], wrapper)
        live.expect("Ready")
        return live
