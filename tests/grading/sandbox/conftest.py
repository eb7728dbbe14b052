import pytest

from gl.grading.records import Limits
from gl.grading.sandbox import Sandbox, WarmParent


@pytest.fixture(scope="package")
def sandbox():
    with WarmParent(["no_such_module"]) as parent:
        yield Sandbox(parent.address)


@pytest.fixture
def child(sandbox):
    with sandbox.start({}, Limits()) as child:
        yield child
