"""The report's page in Chromium."""

import h5py
from browser import Browser
from programs import EXAMPLES, H5GLASS, SHARED, InFolder, report, run, workload

NAMES = ["<script>", "<img src=x onerror=alert(1)>", "<!--", "<script>alert(1)<"]
RANGE = "document.getElementById('range').textContent"
OBJECTS = "document.querySelector('[data-title^=Datasets]')"
# Notes each text that a canvas draws, and whether all of it is inside.
SPY = """{
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.drawn = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...room) {
        const width = this.measureText(text).width, left = this.textAlign == 'right' ? x - width : x;
        drawn.push([this.canvas.id, text, left >= 0 && left + width <= this.canvas.clientWidth && !(width > room[0])]);
        fillText.call(this, text, x, y, ...room);
    };
    dispatchEvent(new Event('resize'));
}"""


class Page(InFolder):
    def show(self, trace):
        page = self.folder / "report.html"
        facts = report(trace, "--html", page)
        self.browser = Browser(self.folder / "profile")
        self.addCleanup(self.browser.close)
        self.browser.open(page)
        return facts

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])
        self.assertEqual(len(self.browser.seen("Network.requestWillBeSent")), 1)

    def colors(self, canvas):
        return self.browser.evaluate(f"""{{
            const canvas = document.getElementById('{canvas}');
            const image = canvas.getContext('2d').getImageData(150, 0, canvas.width - 150, canvas.height);
            [...new Set(new Uint32Array(image.data.buffer))]
        }}""")

    def box(self, name):
        return self.browser.evaluate(f"document.getElementById('{name}').getBoundingClientRect().toJSON()")

    def scroll_to(self, name, edge="center"):
        self.browser.evaluate(f"document.getElementById('{name}').scrollIntoView({{block: '{edge}'}})")
        self.browser.settle()
        return self.box(name)

    def choose(self, name, value):
        self.browser.evaluate(f"{{ const m = document.getElementById('{name}'); m.value = '{value}'; m.onchange() }}")
        self.browser.settle()

    def tip(self):
        """Its text, which must be wholly on the screen."""
        box, (width, height) = self.box("tip"), self.browser.evaluate("[innerWidth, innerHeight]")
        self.assertTrue(0 <= box["left"] < box["right"] <= width and 0 <= box["top"] < box["bottom"] <= height, box)
        return self.browser.evaluate("document.getElementById('tip').innerText")

    def column(self, number, table=OBJECTS):
        cells = f"{table}.querySelectorAll('td:nth-child({number})')"
        return self.browser.evaluate(f"[...{cells}].map(cell => cell.textContent)")

    def test_names_are_text_and_the_table_sorts(self):
        with h5py.File(self.folder / "in.h5", "w") as file:
            for name in NAMES:
                file[name] = range(1000)
            file["<script>alert(2)</script>"] = 1
        run(H5GLASS, "dump", self.folder / "in.h5", H5GLASS_TRACE=self.folder)
        self.show(self.folder)
        self.assertLessEqual({f"/{name}" for name in NAMES} | {"/<script>alert(2)</script>"}, set(self.column(1)))
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('script, img').length"), 1)
        for descending in (False, True):
            self.browser.evaluate(f"{OBJECTS}.querySelector('th button').click()")
            self.assertEqual(self.column(1), sorted(self.column(1), reverse=descending))

    def test_findings_come_first(self):
        run(EXAMPLES / "findings", "chunk-cache", self.folder)
        finding = self.show(self.folder)["findings"][0]
        first = self.browser.evaluate("document.querySelector('section').innerText")
        for part in ("title", "object", "evidence", "call"):
            self.assertIn(finding[part], first)
        raw_data, superblock = 0xFFC4823B, 0xFF5045D6
        self.choose("coloring", "flavor")
        self.assertLessEqual({raw_data, superblock}, set(self.colors("offsets")))

    def test_ranks_of_mpe(self):
        self.show(SHARED / "samples/clog2/three-ranks.clog2")
        self.assertGreater(self.browser.evaluate("document.getElementById('timeline').height"), 3 * 2 * 17)
        self.assertGreater(len(self.colors("timeline")), 3)

    def test_the_heat_map_shows_who_waits(self):
        run(EXAMPLES / "findings", "straggler", self.folder)
        facts = self.show(self.folder)
        strength = """{
            const canvas = document.getElementById('heat');
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true});
            copy.drawImage(canvas, 0, 0);
            [0, 1, 2, 3].map(rank => {
                const row = copy.getImageData(150, 17 * rank + 8, canvas.width - 150, 1).data;
                return row.reduce((sum, value, at) => sum + (at % 4 == 3 ? (value - 16) / 239 : 0), 0) * 4 / row.length;
            })
        }"""
        at_first = self.browser.evaluate(strength)
        self.assertEqual(at_first.index(max(at_first)), 2)
        for measure, key in enumerate(("wait_seconds", "seconds")):
            self.choose("measure", measure)
            for shown, row in zip(self.browser.evaluate(strength), facts["by_rank"], strict=True):
                self.assertAlmostEqual(shown, row[key] / facts["elapsed_seconds"], delta=0.02)
        box = self.scroll_to("heat")
        self.browser.mouse("mouseMoved", box["left"] + 600, box["top"] + 2 * 17 + 8)
        self.assertTrue(self.browser.evaluate("document.getElementById('tip').innerText").startswith("rank 2\nWork"))

    def test_tooltips_by_mouse_keys_and_touch(self):
        run(EXAMPLES / "findings", "straggler", self.folder)
        self.show(self.folder)
        browser, box = self.browser, self.scroll_to("heat", "end")
        browser.mouse("mouseMoved", box["right"] - 5, box["bottom"] - 5)
        before = self.tip()
        browser.evaluate("document.getElementById('heat').dispatchEvent(new KeyboardEvent('keydown', {key: '+'}))")
        browser.settle()
        self.assertNotEqual(self.tip(), before)
        browser.mouse("mouseMoved", 1, 1)
        for chart in ("heat", "timeline", "offsets"):
            browser.evaluate(f"document.getElementById('zoom-reset').click(); document.getElementById('{chart}').focus()")
            tips = set()
            for key in ("ArrowRight", "ArrowDown", "ArrowRight", "+"):
                browser.press(key)
                tips.add(self.tip())
            self.assertGreater(len(tips), 1, chart)
        browser.resize(360, 640)
        box = self.scroll_to("heat")
        browser.tap(box["right"] - 20, box["top"] + 17 + 8)
        self.assertTrue(self.tip().startswith("rank 1\n"))

    def test_nothing_is_cut_off(self):
        run(EXAMPLES / "findings", "shared-chunks", self.folder)
        self.show(self.folder)
        cut = "[...document.querySelectorAll('.frame')].filter(it => it.scrollWidth > it.clientWidth).length"
        self.assertEqual(self.browser.evaluate(cut), 0)
        self.assertIn("findings shared-chunks", self.browser.evaluate("document.title"))
        self.browser.resize(360, 640)
        self.browser.evaluate(SPY)
        self.browser.settle()
        drawn = self.browser.evaluate("drawn")
        self.assertEqual({chart for chart, _, _ in drawn}, {"axis", "heat", "timeline", "offsets", "offset-axis"})
        self.assertEqual([text for _, text, fits in drawn if not fits], [])
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 360)

    def test_chunk_shapes_sort_by_size(self):
        with h5py.File(self.folder / "in.h5", "w") as file:
            for side in (90, 1000, 200):
                file.create_dataset(f"by_{side}", data=range(1000), chunks=(side,))
        run(H5GLASS, "dump", self.folder / "in.h5", H5GLASS_TRACE=self.folder)
        self.show(self.folder)
        chunks = "document.querySelector('[data-title^=Chunks]')"
        self.browser.evaluate(f"{chunks}.querySelectorAll('th')[2].click()")
        self.assertEqual(self.column(3, chunks), ["1000", "200", "90"])

    def test_the_offset_chart_tells_requests_apart(self):
        run(EXAMPLES / "findings", "steps-then-series", self.folder)
        self.show(self.folder)
        read, write = 0xFFEB6325, 0xFF5045D6
        self.assertLessEqual({read, write}, set(self.colors("offsets")))
        self.browser.evaluate(SPY + "; document.getElementById('offsets').focus()")
        for key in ["ArrowRight"] * 20 + ["+"] * 16:
            self.browser.evaluate("drawn.length = 0")
            self.browser.press(key)
            labels = self.browser.evaluate("drawn.filter(it => it[0] == 'offsets').slice(-5).map(it => it[1])")
            self.assertEqual(len(set(labels)), 5, labels)

    def test_a_million_events(self):
        workload(self.folder, 4, 44_000)
        self.assertGreater(self.show(self.folder)["events"], 1_000_000)
        browser, whole = self.browser, self.browser.evaluate(RANGE)
        loading = browser.busy_seconds()
        box = self.scroll_to("timeline")
        x, y = box["left"] + 600, box["top"] + 12
        ranges, slowest = {whole}, 0.0
        for _ in range(20):
            before = browser.busy_seconds()
            browser.mouse("mouseWheel", x, y, deltaX=0, deltaY=-50, modifiers=2)
            slowest = max(slowest, browser.busy_seconds() - before)
            ranges.add(browser.evaluate(RANGE))
        browser.mouse("mouseMoved", x, y)
        self.assertRegex(self.tip(), "^run, ")
        browser.mouse("mousePressed", x, y, button="left", clickCount=1)
        browser.mouse("mouseMoved", x - 200, y, button="left")
        browser.mouse("mouseReleased", x - 200, y, button="left", clickCount=1)
        ranges.add(browser.evaluate(RANGE))
        self.assertEqual(len(ranges), 22)
        browser.evaluate("document.getElementById('zoom-reset').click()")
        browser.settle()
        self.assertEqual(browser.evaluate(RANGE), whole)
        print(f"loaded in {loading:.2f} s, slowest zoom step {slowest * 1e3:.0f} ms ... ", end="", flush=True)
        self.assertLess(loading, 10)
        self.assertLess(slowest, 0.5)
