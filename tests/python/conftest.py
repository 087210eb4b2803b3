import gc
import os

import pytest

# Tests patch the compiler, which no key can see. The tests of the cache turn it on, in a folder of their own.
os.environ["DUOMASK_NO_CACHE"] = "1"
# Many tests call a stage directly, where nothing else tells the collector that most objects will stay.
gc.set_threshold(100_000, 10, 10)


@pytest.fixture
def source(tmp_path):
    """Writes a .duo file and returns its path."""

    def write(text, name="main.duo"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
