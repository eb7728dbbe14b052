import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# nbgrader runs `alembic` by name, and tests share the cores with the processes that they start.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def outside_nbgrader(monkeypatch):
    """nbgrader leaves this set when a conversion in an earlier test has raised."""
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)
