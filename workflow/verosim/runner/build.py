"""All that the plans ask of the Snakemake workflow that includes the rules."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile

from verosim.runner import records
from verosim.study.model import Study


class Build:
    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self._workflow = workflow
        self._checkpoints = checkpoints
        self._outdated: dict[Path, str] = {}

    @property
    def leads(self) -> bool:
        """False in a process that runs one job, as on a cluster."""
        return bool(self._workflow.is_main_process)

    @property
    def is_dry(self) -> bool:
        return bool(self._workflow.output_settings.dryrun)

    @property
    def only_touches(self) -> bool:
        return bool(self._workflow.touch)

    @property
    def runs_jobs(self) -> bool:
        """False for `--dry-run`, `--touch`, `--delete-all-output`, `--dag` and the like. Not known while parsing."""
        return not (self._workflow.executor_plugin is None or self.is_dry or self.only_touches)

    def overrides(self) -> dict[str, Any]:
        """The command line's settings, but for those of the user's own rules, which a `configfile:` declares."""
        given = self._workflow.config_settings
        files = [file for file in self._workflow.configfiles if file not in given.configfiles]
        own = {key for file in files for key in load_configfile(file)} - Study.model_fields.keys()
        return {key: value for key, value in given.overwrite_config.items() if key not in own}

    def has_rule_for(self, file: Path) -> bool:
        return any(rule.is_producer(file.as_posix()) for rule in self._workflow.rules)

    def wait_for(self, checkpoint: str) -> None:
        """Where no job will run, planning goes on with the checkpoint's last answer, so that it shows all the work."""
        if self.leads and self.runs_jobs:
            getattr(self._checkpoints, checkpoint).get()

    def force(self, output: Path) -> None:
        """What `--forcerun FILE` does, without making the file a target."""
        self._workflow.dag.forcefiles.add(output.as_posix())

    def require(self, record: Path, made_from: str, present: Iterable[Path] = ()) -> None:
        """Run the job that has this record among its outputs, unless the record holds and these files are there."""
        if self.leads and not (records.holds(record, made_from) and all(file.exists() for file in present)):
            self._outdated[record] = made_from
            self.force(record)

    def accept_outdated(self) -> None:
        for record, made_from in self._outdated.items():
            records.accept(record, made_from)
