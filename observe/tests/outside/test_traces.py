"""Our traces before the strict checker, and the files of MPE and libhdf5 before our readers."""

import json
import re
import signal
import subprocess
import sys

from programs import EXAMPLES, H5GLASS, SHARED, InFolder, checked, report, run, workload


class OurTraces(InFolder):
    def states(self):
        facts = checked(self.folder / "trace.clog2")
        states, ours = facts["states"]["0"], report(self.folder)
        for row in ours["calls"] + ours["states"]:
            self.assertEqual(row["count"], states[row["name"]])
        self.threads = facts["threads"]
        return states

    def test_one_thread(self):
        workload(self.folder, 1, 100)
        states = self.states()
        self.assertEqual((self.threads, states["append"], states["solve"], states["run"]), (1, 100, 100, 1))

    def test_many_threads(self):
        workload(self.folder, 8, 1000)
        self.assertEqual(self.states()["append"], 8000)
        self.assertGreater(self.threads, 1)

    def test_spilled(self):
        workload(self.folder, 3, 10_000)
        states = self.states()
        self.assertEqual(states["append"], 30_000)
        self.assertGreater(states["CLOG_Buffer_write2disk"], 1)

    def test_exit_with_the_file_open(self):
        workload(self.folder, 1, 100, "exit")
        self.assertEqual(self.states()["append"], 100)

    def test_killed_after_a_spill(self):
        workload(self.folder, 1, 30_000, "abort", status=-signal.SIGABRT)
        # The kill may fall into a spill, and then the report warns that the trace is cut off.
        done = subprocess.run([H5GLASS, "report", self.folder, "--json"], capture_output=True, check=False)
        self.assertIn(done.returncode, (0, 3))
        calls = {row["name"]: row["count"] for row in json.loads(done.stdout)["calls"]}
        self.assertGreater(calls["append"], 5000)

    def test_demo(self):
        run(H5GLASS, "demo", self.folder)
        self.states()
        ours = report(self.folder)
        self.assertEqual(ours["findings"], [])
        logged = re.findall(r"\( *(\d+) bytes\) \(\w+\) Written", (self.folder / "vfd.log").read_text())
        self.assertEqual(ours["total"]["written"]["bytes"], sum(map(int, logged)))

    def test_cut_off(self):
        workload(self.folder, 1, 1000)
        trace = self.folder / "trace.clog2"
        trace.write_bytes(trace.read_bytes()[:200_000])
        done = run(H5GLASS, "report", self.folder, status=3)
        self.assertIn("cut off at byte", done.stderr)
        self.assertIn("/series_0", done.stdout)

    def test_unwritable_warns_once(self):
        (self.folder / "trace.clog2").symlink_to("/dev/full")
        done = run(EXAMPLES / "workloads", self.folder / "out.h5", 2, 100, H5GLASS_TRACE=self.folder)
        self.assertEqual(done.stderr.count("cannot write the trace"), 1)
        self.assertIn("series_1", run(H5GLASS, "ls", self.folder / "out.h5").stdout)


class TheirFiles(InFolder):
    def test_mpe_records(self):
        samples = sorted((SHARED / "samples/clog2").glob("*.clog2"))
        self.assertEqual(len(samples), 3)
        for sample in samples:
            printed = subprocess.check_output([EXAMPLES / "clog2_print", sample])
            ours = subprocess.check_output(["cat", "-v"], input=printed).decode().splitlines()
            text = sample.with_suffix(".txt").read_text().splitlines()
            theirs = [line for line in text if line.startswith("ts=")]
            facts = checked(sample)
            self.assertEqual(len(ours), sum(facts["records"].values()) - facts["blocks"])
            # The text of the long sample has only some of its lines.
            remaining = iter(ours)
            self.assertEqual([line for line in theirs if line not in remaining], [])
            self.assertGreater(len(theirs), 20)
            for row in report(sample)["states"]:
                self.assertEqual(row["count"], sum(rank[row["name"]] for rank in facts["states"].values()))
            self.assertEqual(report(sample)["messages"]["requests"], facts["messages"]["sends"])

    def test_libhdf5_io_logs(self):
        for name in ("vfd-all-create.log", "vfd-all-read.log"):
            log = SHARED / "samples/libhdf5-logs" / name
            total = report(log)["total"]
            for ours, theirs, verb in (("read", "read", "Read"), ("written", "write", "Written")):
                count = re.search(rf"number of {theirs} operations: (\d+)", log.read_text())[1]
                sizes = re.findall(rf"\( *(\d+) bytes\) \(\w+\) {verb}", log.read_text())
                self.assertEqual((total[ours]["requests"], total[ours]["bytes"]), (int(count), sum(map(int, sizes))))

    def test_libhdf5_cache_logs(self):
        logs = SHARED / "samples/libhdf5-logs"
        for log in [*logs.glob("*.json.log"), *logs.glob("*.trace")]:
            lines = re.findall(r'^(?:H5AC_|\{"timestamp)', log.read_text(), re.MULTILINE)
            self.assertEqual(sum(report(log)["cache_actions"].values()), len(lines))
        styles = [report(logs / name)["cache_structures"] for name in ("cache-swmr.json.log", "cache-swmr.trace")]
        self.assertEqual(styles[0], styles[1])
        self.assertGreater(len(styles[0]), 3)

    def test_a_live_libhdf5_log(self):
        script = (
            "import h5py, sys\n"
            "with h5py.File(sys.argv[1], 'w') as f:\n"
            "    f.create_dataset('a', data=range(8000), chunks=(4,))"
        )
        log = run(sys.executable, "-c", script, self.folder / "a.h5", HDF5_DRIVER="log").stderr
        (self.folder / "io.log").write_text(log)
        self.assertEqual([one["fault"] for one in report(self.folder / "io.log")["findings"]], ["tiny_requests"])
