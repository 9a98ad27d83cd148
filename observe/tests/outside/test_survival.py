"""The traces of unchanged C and Python programs that are killed, abort or hang."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from programs import H5GLASS, InFolder, report, run

PREFIX = Path(os.environ["H5GLASS_MPI_PREFIX"])
WITH_MPI = os.environ | {"H5GLASS_LIBRARY": os.environ["H5GLASS_MPI_LIBRARY"]}
SCRIPT = """
import h5py, os, sys
file = h5py.File(sys.argv[1], "w")
for step in range(50):
    file[f"step_{step}"] = range(1000)
    file.flush()
os.kill(os.getpid(), int(sys.argv[2]))
"""


class Endings(InFolder):
    def job(self, ending, *options):
        program = self.folder / "job"
        flags = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lhdf5", "-lmpi"]
        run("cc", Path(__file__).with_name("job.c"), *flags, "-o", program)
        traced = [H5GLASS, "run", "--trace", self.folder, *options, "--", program, self.folder / "a.h5", ending]
        quiet = subprocess.DEVNULL
        job = subprocess.Popen([PREFIX / "bin/mpiexec", "-n", "2", *traced], env=WITH_MPI, stdout=quiet, stderr=quiet)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        return job

    def assert_checkpoints(self, ranks, interface):
        facts = report(self.folder, status=3)
        calls = {row["name"]: row["count"] for row in facts["calls"]}
        self.assertEqual((facts["is_incomplete"], facts["files"][0]["language"]), (True, interface))
        self.assertEqual((calls["write"], facts["total"]["user_bytes_written"]), (50 * ranks, 400_000 * ranks))
        self.assertEqual([row["rank"] for row in facts["positions"]], list(range(ranks)))
        self.assertIn("incomplete", run(H5GLASS, "report", self.folder, status=3).stdout)
        return facts

    def test_a_job_that_is_killed_or_aborts(self):
        for ending in ("kill", "term", "abort"):
            with self.subTest(ending):
                self.assertNotEqual(self.job(ending).wait(120), 0)
                self.assert_checkpoints(2, "C")

    def test_a_job_that_hangs(self):
        job, deadline = self.job("hang"), time.monotonic() + 120
        command = [H5GLASS, "report", self.folder, "--json"]
        # The trace is written every second.
        while '"stuck"' not in subprocess.run(command, capture_output=True, text=True, check=False).stdout:
            self.assertTrue(job.poll() is None and time.monotonic() < deadline)
            time.sleep(0.5)
        job.terminate()
        job.wait()
        facts = self.assert_checkpoints(2, "C")
        self.assertEqual((facts["findings"][0]["fault"], facts["findings"][0]["rank"]), ("stuck", 1))
        self.assertEqual([row["call"] for row in facts["positions"]], ["H5Fflush", None])

    def test_h5py_that_is_killed(self):
        for number in (signal.SIGKILL, signal.SIGTERM):
            command = [H5GLASS, "run", "--trace", self.folder, "--", sys.executable, "-c", SCRIPT]
            self.assertNotEqual(subprocess.call([*command, self.folder / "a.h5", str(number.value)]), 0)
            self.assert_checkpoints(1, "h5py")
