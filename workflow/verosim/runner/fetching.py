"""The download job."""

import json
from concurrent.futures import ThreadPoolExecutor

from verosim.datasets.download import Unavailable, download
from verosim.errors import InputError, Problem
from verosim.runner.fingerprints import Checksums
from verosim.runner.layout import UNAVAILABLE, data_file, write_if_changed
from verosim.study.dataset import Dataset
from verosim.study.load import located, place
from verosim.study.model import Study


def wanting(datasets: dict[str, Dataset], checksums: Checksums) -> list[str]:
    """The data sets whose file is missing, wrong or live."""
    names = []
    for name, dataset in datasets.items():
        if file := data_file(name, dataset):
            found = checksums.of(file)
            if found is None or (dataset.url is not None and found != dataset.sha256):
                names.append(name)
    return names


def fetch(study: Study, names: list[str]) -> tuple[dict[str, str], list[Problem]]:
    """Why each optional data set is unavailable, and what else went wrong."""
    with ThreadPoolExecutor() as threads:  # without a network, wait once and not once a file
        attempts = {name: threads.submit(_fetch_one, study, name) for name in names}
    unavailable: dict[str, str] = {}
    problems: list[Problem] = []
    for name, attempt in attempts.items():
        dataset = study.datasets[name]
        try:
            with located(f"datasets.{name}"):
                attempt.result()
        except InputError as error:
            problems += error.problems
        except Unavailable as cause:
            text = f"{cause}. {_remedy(name, dataset)}"
            if dataset.optional and not study.require_all_data:
                unavailable[name] = text
            else:
                problems.append(Problem(place(f"datasets.{name}.{'url' if dataset.url else 'path'}"), text))
    return unavailable, problems


def job(study: Study, names: list[str]) -> None:
    unavailable, problems = fetch(study, names)
    if problems:
        raise InputError(*problems)
    for name in names:
        print(f"{name}: {unavailable.get(name, 'fetched')}")
    write_if_changed(UNAVAILABLE, json.dumps(unavailable))


def left_out_notice(study: Study, unavailable: dict[str, str]) -> str:
    lines = []
    for name, reason in unavailable.items():
        analyses = [each for each in study.analyses if study.dataset_of(each) == name]
        lines.append(f"Left out {', '.join(analyses) or 'nothing'}, as the data set {name} is unavailable: {reason}")
    return "\n".join(lines)


def _fetch_one(study: Study, name: str) -> None:
    dataset = study.datasets[name]
    file = data_file(name, dataset)
    assert file
    if dataset.url is not None:
        download(dataset.url, dataset.sha256, file, study.mirrors)
    elif not file.is_file():
        raise Unavailable(f'there is no file "{dataset.path}"')


def _remedy(name: str, dataset: Dataset) -> str:
    if dataset.url is None:
        return "Put it there, or correct the path, which starts from the folder of config.yaml."
    if dataset.sha256 is None:
        return f"Run again when {dataset.url} can be reached."
    return f"Run again when it can be reached, or save {dataset.url} as {data_file(name, dataset)}."
