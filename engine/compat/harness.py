"""What the compatibility checks share: fetching a published crate and running cargo on it."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

COMPAT = Path(__file__).resolve().parent
ENGINE = COMPAT.parent
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ENGINE.parent / "target")).resolve() / "compat"
UPSTREAM_VERSION = "0.15.4"


def cargo(directory: Path, *arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    """Runs cargo with its standard output captured. Progress and compiler errors go to the terminal."""
    env = {**os.environ, "CARGO_TARGET_DIR": str(BUILD / "target"), "CARGO_PROFILE_DEV_DEBUG": "0", **environment}
    return subprocess.run(["cargo", *arguments], cwd=directory, env=env, stdout=subprocess.PIPE, text=True)


def write_package(directory: Path, name: str, rest: str) -> None:
    """Writes an empty library that belongs to no workspace, with `rest` at the end of its manifest."""
    (directory / "src").mkdir(parents=True, exist_ok=True)
    (directory / "src/lib.rs").touch()
    head = f'[package]\nname = "{name}"\nversion = "0.0.0"\nedition = "2024"\n\n[workspace]\n\n'
    (directory / "Cargo.toml").write_text(head + rest)


def fetch(name: str, version: str) -> Path:
    """Has cargo download a crate, and returns a fresh copy of it in the build folder."""
    stub = BUILD / f"fetch-{name}"
    write_package(stub, "fetch", f'[dependencies]\n{name} = "={version}"\n')
    metadata = cargo(stub, "metadata", "--format-version=1")
    metadata.check_returncode()
    package = next(package for package in json.loads(metadata.stdout)["packages"] if package["name"] == name)
    copy = BUILD / f"{name}-{version}"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(Path(package["manifest_path"]).parent, copy)
    return copy


@dataclass
class Outcome:
    """The tests of one `cargo test`, by name."""

    passed: list[str]
    failed: list[str]
    ignored: list[str]


def run_tests(directory: Path, *arguments: str) -> Outcome:
    """A build error or a crashed test program counts as a failure."""
    result = cargo(directory, "test", "--no-fail-fast", *arguments)
    lines = re.findall(r"^test (.+) \.\.\. (ok|FAILED|ignored)", result.stdout, re.MULTILINE)
    outcome = Outcome(*([name for name, end in lines if end == word] for word in ("ok", "FAILED", "ignored")))
    if result.returncode != 0:
        print(result.stdout)
        outcome.failed = outcome.failed or [f"cargo test in {directory.name}"]
    return outcome
