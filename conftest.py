"""Settings for the tests and the doctests."""

import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

# numba's cache misses an edit to a helper in another file, so each state of the kernels gets its own.
_kernels = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("pdclust/core/**/*.py")))
_cache = Path(__file__).parent / ".kernel_cache" / hashlib.sha256(_kernels).hexdigest()[:16]
os.environ.setdefault("NUMBA_CACHE_DIR", str(_cache))
os.environ["MPLBACKEND"] = "Agg"

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

import pdclust  # noqa: E402

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=500, derandomize=False)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--require-r", action="store_true", help="fail, rather than skip, the tests that need R")


@pytest.fixture
def iris():
    return pdclust.datasets.load("iris")


@functools.cache
def r_has(package):
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(["Rscript", "-e", f"loadNamespace('{package}')"], capture_output=True).returncode
    )


@pytest.fixture
def need(request):
    """Skip a test unless R has these packages."""

    def check(*packages):
        if not all(map(r_has, packages)):
            (pytest.fail if request.config.getoption("--require-r") else pytest.skip)(
                f"needs R with {', '.join(packages)}"
            )

    return check
