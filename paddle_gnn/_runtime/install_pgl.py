"""Build and install PGL where it has no wheel.

PGL's ``setup.py`` fails when pip runs it and works when Python does. So pip finds, checks and
unpacks the source, with all of the user's index settings, and the build is started from here.
"""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from paddle_gnn.errors import InputError, notify

VERSION = "2.2.6"
SHA256 = "d360147afefa34600d8c6db9ae43623fc28b1341550c213a4180b6a24cf9f200"
BUILD_TOOLS = ("setuptools", "wheel", "cython")  # NumPy is the user's, so that the ABI matches


def install_pgl(archive: Path | None = None) -> bool:
    """Install PGL into this Python. False if it was there already."""
    if find_spec("pgl"):
        return False
    if not find_spec("pip"):
        raise InputError(f"This needs pip. Run `{sys.executable} -m ensurepip` first.")
    with tempfile.TemporaryDirectory(prefix="paddle-gnn-") as folder:
        notify(f"fetching the source of PGL {VERSION}")
        source = fetch_source(Path(folder), archive)
        notify("building PGL, which takes about half a minute")
        wheel = build_wheel(source, Path(folder))
        # Without its dependencies: they are NumPy, which is here, and Cython, which only builds it.
        _require(_python("-m", "pip", "install", "--no-deps", wheel), "PGL could not be installed.")
        _require(_python("-c", "import pgl", cwd=folder), "PGL is installed but fails to import.")
    return True


def fetch_source(scratch: Path, archive: Path | None = None) -> Path:
    """The unpacked source. Pip unpacks and runs nothing whose hash is wrong."""
    if archive is not None and not archive.is_file():
        raise InputError(f"There is no file {archive}. Give the path of pgl-{VERSION}.tar.gz.")
    wanted = f"pgl=={VERSION}" if archive is None else f"pgl @ {archive.resolve().as_uri()}"
    requirements = scratch / "requirements.txt"
    requirements.write_text(f"{wanted} --hash=sha256:{SHA256}\n")
    options = ["--no-deps", "--no-binary=pgl", "--no-build-isolation", "--no-clean"]
    # This fails once it reaches setup.py, and --no-clean leaves the source behind.
    download = _python(
        *("-m", "pip", "download", *options, "--dest", str(scratch), "-r", str(requirements)),
        TMPDIR=str(scratch),
    )
    for setup in scratch.glob("pip-download-*/pgl*/setup.py"):
        return setup.parent
    raise InputError(
        f"No pgl-{VERSION}.tar.gz with SHA-256 {SHA256} came from "
        f"{archive or 'your package index'}. Check the index (`pip config list`, PIP_INDEX_URL), "
        f"or download that file and pass it as --archive.\n{_last_lines(download)}"
    )


def build_wheel(source: Path, scratch: Path) -> Path:
    tools, wheels = scratch / "tools", scratch / "wheels"
    _require(
        _python("-m", "pip", "install", "--no-user", "--target", tools, *BUILD_TOOLS),
        f"The build tools ({', '.join(BUILD_TOOLS)}) could not be had from your package index.",
    )
    path = os.pathsep.join(filter(None, [str(tools), os.environ.get("PYTHONPATH")]))
    _require(
        _python("setup.py", "bdist_wheel", "--dist-dir", wheels, cwd=source, PYTHONPATH=path),
        "PGL did not build. It needs a C++ compiler and Python's headers "
        "(on Debian or Ubuntu: apt install g++ python3-dev).",
    )
    return next(wheels.glob("*.whl"))


def _python(
    *arguments: str | Path, cwd: str | Path | None = None, **variables: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )


def _require(step: subprocess.CompletedProcess[str], problem: str) -> None:
    if step.returncode:
        raise InputError(f"{problem}\n{_last_lines(step)}")


def _last_lines(step: subprocess.CompletedProcess[str]) -> str:
    return "\n".join(f"  | {line}" for line in step.stdout.strip().splitlines()[-10:])
