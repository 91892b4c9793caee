"""The download job."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from verosim.datasets.addresses import host, redacted
from verosim.datasets.download import Unavailable, download
from verosim.errors import InputError, Problem
from verosim.runner.clearing import remove_results
from verosim.runner.fingerprints import Checksums
from verosim.runner.layout import FETCHED, data_file, write_if_changed
from verosim.study.dataset import Dataset
from verosim.study.load import located, place
from verosim.study.model import Study


class Fetched(NamedTuple):
    unavailable: dict[str, str]
    """The optional data sets that could not be had, each with the reason."""
    problems: dict[str, list[Problem]]
    """What went wrong with any other."""

    @property
    def lacking(self) -> set[str]:
        return {*self.unavailable, *self.problems}


def wanting(datasets: dict[str, Dataset], checksums: Checksums) -> list[str]:
    """The data sets whose download is missing, wrong or live."""
    files = {name: data_file(name, dataset) for name, dataset in datasets.items() if dataset.url is not None}
    pinned = {name: datasets[name].sha256 for name in files}
    return [name for name, file in files.items() if not (file and pinned[name] and checksums.of(file) == pinned[name])]


def fetch(study: Study, names: list[str]) -> Fetched:
    with ThreadPoolExecutor() as threads:  # without a network, wait once and not once a file
        attempts = {name: threads.submit(_fetch_one, study, name) for name in names}
    fetched = Fetched({}, {})
    for name, attempt in attempts.items():
        dataset = study.datasets[name]
        try:
            with located(f"datasets.{name}"):
                attempt.result()
        except InputError as error:
            fetched.problems[name] = list(error.problems)
        except Unavailable as cause:
            text = f"{cause}. {_remedy(name, dataset)}"
            if dataset.optional and not study.require_all_data:
                fetched.unavailable[name] = text
            else:
                fetched.problems[name] = [Problem(place(f"datasets.{name}.url"), text)]
    return fetched


def job(study: Study, names: list[str]) -> None:
    """A failed download does not fail this job. The check tells of it, along with the faults that it finds."""
    fetched = fetch(study, names)
    for name in names:
        print(f"{name}:", *fetched.problems.get(name, [fetched.unavailable.get(name, "fetched")]))
    for analysis in study.analyses:
        if study.dataset_of(analysis) in study.made_from(fetched.unavailable):
            remove_results(analysis)
    write_if_changed(FETCHED, json.dumps(fetched))


def last_outcome(names: list[str]) -> Fetched:
    """What the job last found for these data sets."""
    if not FETCHED.exists():
        return Fetched({}, {})
    unavailable, problems = json.loads(FETCHED.read_bytes())
    return Fetched(
        {name: unavailable[name] for name in names if name in unavailable},
        {name: [Problem(*each) for each in problems[name]] for name in names if name in problems},
    )


def left_out_notice(study: Study, unavailable: dict[str, str]) -> str:
    lines = []
    for name, reason in unavailable.items():
        analyses = [each for each in study.analyses if study.dataset_of(each) in study.made_from([name])]
        lines.append(f"Left out {', '.join(analyses) or 'nothing'}, as the data set {name} is unavailable: {reason}")
    return "\n".join(lines)


def _fetch_one(study: Study, name: str) -> None:
    dataset = study.datasets[name]
    file = data_file(name, dataset)
    assert file and dataset.url
    download(dataset.url, dataset.sha256, file, study.mirrors)


def _remedy(name: str, dataset: Dataset) -> str:
    assert dataset.url
    if dataset.sha256 is None:  # the path alone may open a private sheet
        return f"Run again when {host(dataset.url)} can be reached."
    return f"Run again when it can be reached, or save {redacted(dataset.url)} as {data_file(name, dataset)}."
