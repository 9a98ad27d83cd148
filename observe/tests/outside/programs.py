"""Runs the programs under test. `.ci/check-traces` sets the variables."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

H5GLASS = Path(os.environ["H5GLASS"])
EXAMPLES = Path(os.environ["H5GLASS_EXAMPLES"])
SHARED = Path(os.environ["H5GLASS_SHARED"])


def run(*command: object, status: int = 0, **variables: object) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != status:
        raise AssertionError(f"{words} gave {done.returncode}: {done.stderr}")
    return done


def report(trace: Path, *options: object, status: int = 0) -> Any:
    return json.loads(run(H5GLASS, "report", trace, "--json", *options, status=status).stdout)


def checked(trace: Path) -> Any:
    facts = json.loads(run(sys.executable, SHARED / "tools/check_clog2.py", trace, "--json").stdout)
    assert facts["valid"] and facts["self_nested_states"] == 0
    return facts


def workload(folder: Path, threads: int, steps: int, *ending: str, status: int = 0) -> None:
    command = [EXAMPLES / "workloads", folder / "out.h5", threads, steps, *ending]
    run(*command, status=status, H5GLASS_TRACE=folder)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
