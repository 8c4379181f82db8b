"""report.html in headless Chromium. Any script error, and any request beyond the page, fails a test."""

import unittest

from browser import Browser
from program import ProgramTest
from scenes import PFC_ONLY, custom, flags, flow, leaf_spine, star, traffic

INCAST = leaf_spine(4, 2, 4) + traffic("incast", **{"from": "1-8"}, to=0, size="1MB")
CHOOSE = """(id, value, event) => {
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event(event));
}"""


class Page(ProgramTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, text, *settings, status=0, **view):
        summary = self.ask("run", self.write("s.toml", text), "--out", "out", *flags(*settings), status=status)
        self.assertLess((self.folder / "out/report.html").stat().st_size, 5e6)
        self.browser.open(self.folder / "out/report.html", **view)
        return summary

    def tearDown(self):
        for metric in ("use", "queue", "pause"):
            self.choose("metric", metric)
            for moment in (1, 1000, 0):
                self.choose("time", moment, "input")
        self.browser.value("document.getElementById('theme').click()")
        self.assertNotRegex(self.text("main"), "NaN|undefined|Infinity|null")
        self.assertTrue(self.browser.value("document.documentElement.scrollWidth <= innerWidth"), "it is too wide")
        self.assertEqual(self.browser.problems, [])

    def choose(self, control, value, event="change"):
        self.browser.value(f"({CHOOSE})('{control}', '{value}', '{event}')")

    def text(self, selector):
        return self.browser.value(f"document.querySelector('{selector}').innerText")

    def texts(self, selector):
        return self.browser.value(f"[...document.querySelectorAll('{selector}')].map((each) => each.textContent)")

    def mouse(self, kind, x, y):
        self.browser.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def test_the_controls_of_a_small_run(self):
        summary = self.show(INCAST, *PFC_ONLY)
        self.assertIn("Completed in", self.text("h1"))
        self.assertIn(summary["findings"][0]["message"].replace(" us", " µs"), self.text(".finding"))
        self.assertEqual(len(self.texts("#map rect")), 16 + 4 + 2)
        self.assertRegex(self.texts("#map path title")[-1], "host0 – leaf0: 1 link, (9.|100)%")  # the hottest is on top

        self.choose("metric", "pause")
        self.assertIn("host0 – leaf0: 1 link, 0%", self.texts("#map path title"))
        self.assertRegex(self.texts("#map path title")[-1], "[6-9].%")
        self.choose("time", 1, "input")
        self.assertRegex(self.text("#moment"), r"^0 to \d+ µs$")
        self.assertRegex(self.texts("#map path title")[-1], " 0%")

        self.assertIn("PFC 100 KB", self.text("#queue-plot"))
        first_note = self.text("#queue-note")
        self.choose("queue-port", 1)
        self.assertNotEqual(self.text("#queue-note"), first_note)
        for plot, unit in (("queue-plot", "B"), ("throughput-plot", "b/s"), ("senders-plot", "b/s")):
            self.assertTrue(self.texts(f"#{plot} .dygraph-axis-label-y")[-1].endswith(unit))
            self.assertTrue(self.texts(f"#{plot} .dygraph-axis-label-x")[-1].endswith("s"))

        x, y = self.browser.value("""(() => {
          const plot = document.querySelector('#queue-plot .plot');
          plot.scrollIntoView();
          return [plot.getBoundingClientRect().x, plot.getBoundingClientRect().y + 80];
        })()""")
        self.mouse("mouseMoved", x + 200, y)
        self.assertRegex(self.text("#queue-plot p"), r"µs: queue \d")
        self.assertEqual(self.texts("#pauses .axis span")[0], "0")
        for kind, offset in (("mousePressed", 200), ("mouseMoved", 300), ("mouseReleased", 300)):
            self.mouse(kind, x + offset, y)
        self.assertRegex(self.texts("#pauses .axis span")[0], r"\d+ µs")

    def test_a_job_in_the_dark_on_a_narrow_screen(self):
        self.show(star(4) + traffic("training", model="resnet-50", dp=4, iterations=1), width=360, dark=True)
        self.assertIn("rank 3", self.text("#ranks"))
        background = "getComputedStyle(document.body).backgroundColor"
        self.assertEqual(self.browser.value(background), "rgb(18, 21, 26)")
        self.browser.value("document.getElementById('theme').click()")
        self.assertEqual(self.browser.value(background), "rgb(244, 245, 247)")

    def test_8192_hosts_are_grouped(self):
        self.show(leaf_spine(256, 32, 32) + traffic("permutation", size="16KB"))
        boxes = self.texts("#map rect title")
        self.assertEqual(len(boxes), 3 * 16)
        self.assertTrue(boxes[0].startswith("host0 to host511 (512)"), boxes[0])
        self.assertIn("of 256 switches", self.text("#uplinks"))

    def test_a_deadlock(self):
        links = [[f"h{i}", f"s{i}"] for i in range(7)] + [[f"s{i}", f"s{(i + 1) % 7}"] for i in range(7)]
        flows = "".join(flow(i, (i + 3) % 7, "20MB") for i in range(7))
        self.show(custom([f"h{i}" for i in range(7)], links) + flows, *PFC_ONLY, status=1)
        self.assertIn("DEADLOCK", self.text("h1"))
        self.assertEqual(len(self.texts("#map path.cycle")), 7)
        self.assertIn("14 ports were paused", self.text("#pauses"))

    def test_no_traffic(self):
        self.show(star(2))
        self.assertIn("Nothing was sent", self.text("#throughput"))

    def test_names_stay_text(self):
        names = ["</script><img src=x>", "<!--<script>", "{{library}}", "<b>" + 3000 * "é"]
        scene = custom(names[1:], [[name, names[0]] for name in names[1:]])
        self.show(scene + flow(0, 1, "1MB", name=names[0]) + flow(2, 1, "1MB"), *PFC_ONLY, width=360)
        self.assertEqual(self.texts("img, main b b, .legend b"), [])
        self.assertIn(names[0], self.text(".finding"))
        self.assertIn(names[1], self.text("#senders"))

    def test_these_tests_see_errors_and_requests(self):
        self.show(star(2))
        for script in ("setTimeout(() => missing())", "new Image().src = 'missing.png'"):
            self.browser.value(f"{script}; new Promise((done) => setTimeout(done, 300))")
            self.assertNotEqual(self.browser.problems, [], script)
            self.browser.problems.clear()


if __name__ == "__main__":
    unittest.main()
