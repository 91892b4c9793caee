"""Models of one response whose parameters are formulas or expressions of covariates."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families.base import Family
from verosim.language.labels import label_of
from verosim.models.independent.structure import Structure
from verosim.models.interface import Model
from verosim.models.quantities import Points
from verosim.models.recording import Recorder
from verosim.models.rows import Rows

Integration = Literal["", "exact", "quadrature", "laplace"]


class Regression(Model):
    """What tables of means and effects need beyond `Model`. The structure's coefficients come first."""

    sample: Sample
    structure: Structure
    rows: Rows
    distinct: Rows
    """The same, with identical rows as one where that saves work."""
    keys: list[Floats]
    """Every covariate, as numbers: rows that agree in these and in their response count as one."""

    @abstractmethod
    def etas(self, theta: Floats, source: Integers) -> list[Floats]:
        """The family's parameters at these rows of the sample, on their link scales."""

    @property
    def family(self) -> Family:
        return self.structure.family

    @property
    def integration(self) -> Integration:
        """How the random effects are integrated out, if there are any."""
        return ""

    @property
    def cluster_counts(self) -> dict[str, int]:
        """For each factor that has random effects."""
        return {}

    @property
    def baselines(self) -> list[str]:
        """For each coefficient, the levels that it is measured from."""
        own = self.structure.baselines(self.sample.covariates)
        return own + [""] * (len(self.coefficients) - len(own))

    @property
    def response(self) -> tuple[str, Floats]:
        lower, upper = self.rows.lower, self.rows.upper
        return self.sample.response, (lower if lower is upper else np.where(np.isfinite(lower), lower, upper))[0]

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.rows.in_order(self.keys), self.family)

    @property
    def can_simulate(self) -> bool:
        return self.recorder.is_parametric

    def points(self, covariates: Mapping[str, object] | None = None) -> Points:
        if covariates is None:
            own = self.sample.take(self.rows.source[0])
            return Points(own.covariates.reset_index(drop=True).reindex(range(len(own))), own.trials, own.exposure)
        frame = pd.DataFrame(covariates)
        if missing := [name for name in self.structure.columns if name not in frame]:
            raise InputError(f"give a column for {', '.join(missing)}, which the model needs for its predictions.")
        for name in frame.columns.intersection(self.sample.covariates.select_dtypes("category").columns):
            frame[name] = pd.Categorical(frame[name].map(label_of))
        return Points(
            frame,
            exposure=frame["exposure"].to_numpy(float)
            if self.sample.exposure is not None and "exposure" in frame
            else None,
        )


def regression(model: Model) -> Regression:
    assert isinstance(model, Regression)
    return model
