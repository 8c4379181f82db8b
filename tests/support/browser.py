"""Drives headless Chromium over its DevTools pipe, with nothing but the standard library."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--remote-debugging-pipe"]
PATIENCE_S = 300


class Browser:
    """One tab. `problems` gathers script errors, and requests for anything but the page itself."""

    def __init__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        if program is None:
            raise RuntimeError("chromium is not on PATH; run scripts/install-packages")
        self.profile = tempfile.mkdtemp()
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()

        def place_pipes():  # Chromium reads descriptor 3 and writes 4
            for number, moved in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (commands, replies)], 3):
                os.dup2(moved, number)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen([program, *FLAGS, *as_root, f"--user-data-dir={self.profile}", "about:blank"],
                                        preexec_fn=place_pipes, close_fds=False, stdin=subprocess.DEVNULL,
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self.unread, self.serial, self.session = b"", 0, {}
        self.address, self.loaded, self.problems = "", False, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.commands)  # which tells it to quit
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            os.close(self.replies)
            shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            more = select.select([self.replies], [], [], PATIENCE_S)[0] and os.read(self.replies, 1 << 20)
            if not more:
                raise RuntimeError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        self.loaded |= method == "Page.loadEventFired"
        if (method in ("Runtime.exceptionThrown", "Log.entryAdded")
                or method == "Runtime.consoleAPICalled" and details["type"] in ("error", "warning")
                or method == "Network.requestWillBeSent" and details["request"]["url"] != self.address):
            self.problems.append(details)
        return message

    def call(self, method, **parameters):
        self.serial += 1
        command = {"id": self.serial, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(self, path, width=1280, dark=False):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.address, self.loaded, self.problems = path.resolve().as_uri(), False, []
        self.call("Page.navigate", url=self.address)
        while not self.loaded:
            self.receive()

    def value(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{script}: {reply['exceptionDetails']}")
        return reply["result"].get("value")

    def screenshot(self, height=None):
        """A PNG of the page's top, or of all of it."""
        width, whole = self.value("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height or whole, "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])
