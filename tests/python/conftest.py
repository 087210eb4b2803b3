import pytest


@pytest.fixture
def source(tmp_path):
    """Writes a .duo file and returns its path."""

    def write(text, name="main.duo"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
