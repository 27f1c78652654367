import pytest

from mfwm.engine.queue import Queue
from mfwm.planning import running


@pytest.fixture(scope="module", autouse=True)
def usual_priority():
    """Planning runs give way to every other process, the other tests' included."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "queue", Queue(2))
        yield
        running.queue.close()
