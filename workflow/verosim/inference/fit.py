"""One model fitted to one sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families.base import Family
from verosim.inference import bootstrap, checks, intervals, predictions, surface
from verosim.inference.batch import Batch
from verosim.inference.diagnosis import Diagnosis
from verosim.study.fit import ModelSettings


def coefficient_table(batch: Batch, lines: Integers, found: intervals.Estimates) -> pd.DataFrame:
    names = batch.structure.names * len(lines)
    columns: dict[str, Any] = {"parameter": [each[0] for each in names], "term": [each[1] for each in names]}
    columns |= {"estimate": found.estimate[lines].ravel(), "se": found.se[lines].ravel()}
    if (ends := found.profile if found.reported is None else found.reported) is not None:
        columns |= {"lower": ends[0, lines].ravel(), "upper": ends[1, lines].ravel()}
    return pd.DataFrame(columns)


class Fit:
    """A view of one line of a batch, so that a group's fit costs nothing more."""

    def __init__(self, batch: Batch, line: int = 0) -> None:
        self.batch, self.line = batch, line

    @staticmethod
    def of(sample: Sample, family: Family, settings: ModelSettings | None = None) -> "Fit":
        return Fit(Batch(sample, family, settings))

    def __repr__(self) -> str:
        head = f"{self.batch.family.name}: {self.status}"
        if self.status == "failed":
            return f"{head}. {self.message}"
        table = self.estimates().to_string(index=False)
        return f"{head}, log-likelihood {self.loglik:.4f}, n = {self.n}. {self.message}".rstrip() + f"\n{table}"

    @property
    def diagnosis(self) -> Diagnosis:
        return self.batch.diagnoses()[self.line]

    @property
    def status(self) -> str:
        """`ok`, `boundary` or `failed`."""
        return self.diagnosis.status

    @property
    def message(self) -> str:
        return self.diagnosis.message

    @property
    def loglik(self) -> float:
        return float(self.batch.logliks()[self.line])

    @property
    def n(self) -> int:
        return int(self.batch.counts[self.line])

    @property
    def k(self) -> int:
        return self.batch.structure.size

    @property
    def names(self) -> list[str]:
        return [f"{parameter}: {term}" if term else parameter for parameter, term in self.batch.structure.names]

    @property
    def results(self) -> Any:
        """statsmodels' GenericLikelihoodModelResults."""
        from verosim.inference.model import Model

        return Model(self).fit()

    def estimates(self) -> pd.DataFrame:
        return coefficient_table(self.batch, np.array([self.line]), intervals.estimates(self.batch))

    def intervals(self, level: float = 0.95, small_sample: bool = False) -> pd.DataFrame:
        """Profile limits at the chi-square cut-off or, with `small_sample`, the limits that pages report."""
        return coefficient_table(
            self.batch, np.array([self.line]), intervals.estimates(self.batch, level, small_sample)
        )

    @np.errstate(all="ignore")
    def covariance(self) -> Floats:
        """Of the estimates, from the observed information; NaN for those on a boundary."""
        batch, se = self.batch, intervals.estimates(self.batch).se[self.line]
        turned = (
            batch.to_coefficients[self.line]
            * batch.structure.coefficient_jet(batch.coefficients()[self.line])[1][:, None]
        )
        return np.asarray(turned @ batch.maxima.covariance[self.line] @ turned.T + 0 * np.add.outer(se, se))

    def _require_maximum(self) -> None:
        if self.status == "failed":
            raise InputError(self.message)

    def bootstrap(self, refits: int = 1000, seed: int = 1) -> pd.DataFrame:
        """One row a refit: a column for each coefficient, and `status`."""
        self._require_maximum()
        if refits < 1:
            raise InputError("a bootstrap needs at least one refit.")
        bootstrap.check_size(self.n, refits)
        blocks = [
            (each.coefficients, each.status)
            for _, each in bootstrap.Bootstrap(self.batch, self.line, seed).blocks(refits)
        ]
        coefficients, status = map(np.concatenate, zip(*blocks, strict=True))
        return pd.DataFrame(coefficients, columns=self.names).assign(status=status)

    def checks(self, refits: int | None = None, seed: int = 1, level: float = 0.95) -> pd.DataFrame:
        """Goodness of fit. By default, with as many refits as the workflow would make."""
        self._require_maximum()
        if refits is None:
            refits = checks.affordable_refits(self._sample(), [self.batch.family], sizes=[self.k])
        bootstrap.check_size(self.n, refits)
        found = checks.run_checks(self.batch, self.line, refits, seed, level)
        return pd.DataFrame([vars(each) for each in found], columns=checks.COLUMNS)

    def predict(
        self, points: Any = (), quantiles: Sequence[float] = (), events: Sequence[str] = (), level: float = 0.95
    ) -> pd.DataFrame:
        """The mean, quantiles and chances of events at each point: a list of dicts, or a frame, of covariates."""
        self._require_maximum()
        listed = points.to_dict("records") if isinstance(points, pd.DataFrame) else list(points)
        questions = predictions.Questions(listed, quantiles, events)
        return pd.DataFrame(predictions.predict(self.batch, np.array([self.line]), questions, level)).drop(
            columns="line"
        )

    def surface(self, **axes: Any) -> Floats:
        """Log-likelihoods over a grid, an axis for each parameter in the order named. Others stay as estimated."""
        rules = self.batch.structure.rules
        if any(rule.form not in ("constant", "fixed") for rule in rules):
            raise InputError("a surface needs constant parameters, without formulas or expressions.")
        estimate = intervals.estimates(self.batch).estimate[self.line]
        held = {rule.parameter.name: rule.value if rule.form == "fixed" else estimate[rule.predictor] for rule in rules}
        grid = np.meshgrid(*(np.asarray(each, float) for each in axes.values()), indexing="ij", sparse=True)
        return surface.log_likelihood(self._sample(), self.batch.family, held | dict(zip(axes, grid, strict=True)))

    def _sample(self) -> Sample:
        problems = self.batch.problems
        return (
            problems.sample if self.batch.lines == 1 else problems.sample.take(problems.rows.line(self.line).source[0])
        )
