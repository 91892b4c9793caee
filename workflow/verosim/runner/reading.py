"""The read job."""

from pathlib import Path

from verosim.datasets.read import read, save
from verosim.runner.layout import data_file, frame_file
from verosim.study.load import located
from verosim.study.model import Study


def job(study: Study, name: str, frames: Path) -> None:
    dataset = study.datasets[name]
    with located(f"datasets.{name}"):
        frame = read(dataset, data_file(name, dataset))
    save(frame, frame_file(name, frames))
