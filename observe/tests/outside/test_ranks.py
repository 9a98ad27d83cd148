"""Merged traces before the strict checker, from real MPI jobs and from ranks that are threads."""

import json
import os
import subprocess

from programs import EXAMPLES, H5GLASS, InFolder, checked, report, run


def counts(rows):
    return {row["name"]: row["count"] for row in rows}


class Jobs(InFolder):
    def job(self, ranks, steps):
        done = run("mpiexec", "-n", ranks, EXAMPLES / "mpi_job", self.folder, steps, H5GLASS_TRACE=self.folder)
        self.assertNotIn("h5glass", done.stderr)
        halves = min(ranks, 2)
        merged, ours = checked(self.folder / "trace.clog2"), report(self.folder)
        self.assertEqual(sorted(merged["states"]), [str(rank) for rank in range(ranks)])
        for states in merged["states"].values():
            self.assertEqual((states["solve"], states["write"], states["create_file"]), (2 * steps, 2 * steps + 2, 4))
        self.assertEqual(merged["messages"]["sends"], 2 * ranks - 1 - halves)
        self.assertEqual(ours["messages"]["requests"], merged["messages"]["sends"])
        # The last logs came after the last merge.
        self.assertEqual((len(ours["files"]), counts(ours["calls"])["create_file"]), (3 * ranks + 1 + halves, 5 * ranks))
        self.assertEqual((ours["ranks"], ours["problems"]), (ranks, []))
        return merged

    def test_each_run_replaces_the_last(self):
        for ranks in (4, 3, 1, 2):
            self.job(ranks, 10)

    def test_spilled(self):
        for states in self.job(3, 40000)["states"].values():
            self.assertGreater(states["CLOG_Buffer_write2disk"], 2)

    def test_aborted_after_spills(self):
        command = ["mpiexec", "-n", "2", EXAMPLES / "mpi_job", self.folder, "40000", "abort"]
        subprocess.run(command, env=os.environ | {"H5GLASS_TRACE": self.folder}, capture_output=True, check=False)
        # The end may fall into a spill, and then the report warns that a part is cut off.
        done = subprocess.run([H5GLASS, "report", self.folder, "--json"], capture_output=True, check=False)
        self.assertIn(done.returncode, (0, 3))
        self.assertEqual([row["calls"] > 5000 for row in json.loads(done.stdout)["by_rank"]], [True] * 2)

    def test_ranks_with_serial_files_only(self):
        script = f"exec {EXAMPLES / 'workloads'} {self.folder}/$$.h5 1 100"
        for ranks in (3, 2):
            run("mpiexec", "-n", ranks, "sh", "-c", script, H5GLASS_TRACE=self.folder)
            ours = report(self.folder)
            self.assertEqual((ours["ranks"], counts(ours["calls"])["append"]), (ranks, 100 * ranks))

    def test_a_trace_that_cannot_be_merged_warns_once(self):
        (self.folder / "trace.clog2").mkdir()
        done = run("mpiexec", "-n", 3, EXAMPLES / "mpi_job", self.folder, 10, H5GLASS_TRACE=self.folder)
        # The odd ranks' own merge is led by another process.
        self.assertEqual(done.stderr.count("cannot merge the trace"), 2)
        (self.folder / "trace.clog2").rmdir()
        self.assertEqual(counts(report(self.folder)["states"])["solve"], 60)

    def test_threads(self):
        run(EXAMPLES / "findings", "small-independent-writes", self.folder)
        for states in checked(self.folder / "trace.clog2")["states"].values():
            self.assertGreaterEqual(states["I/O write"], 10_000)
