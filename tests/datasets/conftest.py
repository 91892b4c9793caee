import pytest
from verosim.datasets.read import load, read, save
from verosim.study.dataset import Dataset


@pytest.fixture
def frame_of(tmp_path):
    """Reads a file of this content, or one already written, and passes it through the saved copy as a run does."""

    def frame(content, name="data.csv", **settings):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        save(read(Dataset(path=name, **settings), tmp_path / name), tmp_path / "frame")
        return load(tmp_path / "frame")

    return frame
