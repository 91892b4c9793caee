"""Models of one response whose parameters are formulas or expressions of covariates."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.rows import columns_of, expression_in
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families.base import Family
from verosim.language.labels import label_of
from verosim.language.latent_terms import LatentTerm
from verosim.models.clustering import Clustering, Standardised
from verosim.models.description import Description, LatentPart
from verosim.models.independent import describing
from verosim.models.independent.basis import orthogonalise
from verosim.models.independent.small_sample import has_known_sd
from verosim.models.independent.starts import typical_values
from verosim.models.independent.structure import Structure
from verosim.models.interface import Model
from verosim.models.nesting import Nesting
from verosim.models.quantities import Points
from verosim.models.recording import Recorder
from verosim.models.rows import Rows
from verosim.models.spans import measures
from verosim.numerics.objective import Target

Integration = Literal["", "exact", "quadrature", "laplace", "variational"]
_LEAST_PLACES, _PLACES_A_DEGREE = 120, 6
CLUSTER_COLUMNS = ["parameter", "factor", "level", "term", "estimate", "se"]


class SmoothCurve(NamedTuple):
    """One smooth alone, at the `places_along` its axis. It averages 0 over its rows."""

    parameter: str
    term: LatentTerm
    level: str
    x: Floats
    weights: Floats
    """Of the coefficients, as `formula_weights` gives them."""


def places_along(values: Floats, degrees: float) -> Floats:
    """Enough to follow every wave of a smooth of so many degrees of freedom. Over whole numbers they are whole."""
    places = np.linspace(values.min(), values.max(), int(max(_LEAST_PLACES, _PLACES_A_DEGREE * degrees)))
    return places if (values % 1).any() else np.unique(np.round(places))


class Overall(NamedTuple):
    """A number that sums up all the rows of a batch of one."""

    target: Target
    natural: Callable[[Floats], Floats]
    is_known: bool = False
    """Whether it is of the data alone, and so has no interval."""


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

    @cached_property
    def description(self) -> Description:
        return describing.description_of(self.structure)

    def formula_weights(self, parameter: str, frame: pd.DataFrame) -> Floats:
        return describing.formula_weights(self.structure, parameter, frame, len(self.coefficients))

    @property
    def has_proportional_hazards(self) -> bool:
        return describing.has_proportional_hazards(self.structure)

    def log_hazard_ratios(self, changes: Target, members: Integers) -> Target:
        return describing.log_hazard_ratios(self.structure, self.coefficients, changes, members)

    @cached_property
    def trend_covariates(self) -> dict[str, Floats | None]:
        return self._trend_covariates(self.description.covariates)

    def _trend_covariates(self, names: list[str]) -> dict[str, Floats | None]:
        formulas = [rule.formula for rule in self.structure.rules if rule.formula]
        labels = {name for formula in formulas for name in (*formula.matched_names(), *formula.strata)}
        columns = {name: self.sample.covariates[name] for name in names}
        return {
            name: column.to_numpy() if name not in labels and column.dtype.kind == "f" else None
            for name, column in columns.items()
        }

    @property
    def measures(self) -> Any:
        """For each member, what its likelihood is made of. Only models of one measure can be ranked together."""
        return np.broadcast_to(measures(self.distinct, self.family), self.members)

    @property
    def is_in_sequence(self) -> bool:
        return bool(self.sample.sequences)

    @property
    def sequence(self) -> tuple[Integers, Floats] | None:
        return (known.numbers, known.times) if (known := self.sample.sequences) else None

    @property
    def typical_values(self) -> Floats:
        """By member and row: one plausible value of the response, even where only a range was recorded."""
        return typical_values(self.rows, self.family)

    def family_at(self, theta: Floats) -> Family:
        """For a batch of one: the family whose parameters `etas` gives at this point."""
        return self.family

    def row_estimates(self, theta: Floats) -> tuple[Floats, Floats] | None:
        """By member and row: a fitted value and a residual, if they are not the row's mean and its distance from it."""
        return None

    def overall(self, members: Integers) -> dict[str, Overall]:
        """By name, what a model of an unseen state says of it as a whole. The first is the main one."""
        return {}

    def orthogonal(self, columns: Floats) -> Floats:
        """The rotation that makes these columns, a row for each of the sample's, orthogonal and of unit size."""
        return np.asarray(orthogonalise(columns, self.distinct)[0][0])

    def nesting(self, rows: Integers | slice = slice(None)) -> Nesting:
        """What tells whether it lies within another model. It keeps these rows, which must be enough to tell."""
        return Nesting.of(self.structure.at_rows(rows), self.coefficients.names)

    def cluster_effects(self, theta: Floats) -> dict[str, Any]:
        """The CLUSTER_COLUMNS of a table: each random effect's conditional mode in each cluster, if there are any."""
        return {}

    def without_effects(self, theta: Floats) -> tuple[list[Floats], Floats] | None:
        """Where random effects only add to the first parameter: `etas` without them, and the variance that they add.

        Both are by point and row.
        """
        return None

    @property
    def has_known_sd(self) -> bool:
        return has_known_sd(self.structure)

    def smooth_tests(self) -> list[dict[str, Any]]:
        """For each smooth curve: the columns of smooths.csv, and the `weights` of the coefficients that it uses."""
        return []

    def smooth_curves(self) -> list[SmoothCurve]:
        """Of each smooth that has one axis."""
        return []

    def latent_effects(self, theta: Floats, part: LatentPart, frame: pd.DataFrame) -> Floats:
        """What a smooth, a series or a field adds to its formula at each row, on average over these points."""
        raise NotImplementedError

    @property
    def integration(self) -> Integration:
        """How the random effects are integrated out, if there are any."""
        return ""

    def loglik_error(self, theta: Floats) -> float:
        """About how far a batch of one's log-likelihood at this point may be off, where a field is approximated."""
        return 0.0

    @property
    def cluster_counts(self) -> dict[str, int]:
        """For each factor that has random effects."""
        return {}

    def clustering(self, theta: Floats) -> Clustering | None:
        """What the model says of single clusters at this point, if it has any."""
        return None

    def standardised(self, kept: Collection[int], units: Mapping[str, float]) -> Standardised:
        """With the random effects of centred, orthogonal columns, but for terms that have a place among `kept`.

        `units` has a noticeable change in each parameter, on its formula's scale.
        """
        return Standardised(self.coefficients, [], {})

    @property
    def baselines(self) -> list[str]:
        """For each coefficient, the levels that it is measured from."""
        own = self.structure.baselines(self.sample.covariates)
        return own + [""] * (len(self.coefficients) - len(own))

    @property
    def response(self) -> tuple[str, Floats]:
        lower, upper = self.rows.lower, self.rows.upper
        values = lower if lower is upper else np.where(np.isfinite(lower), lower, upper)
        return self.sample.response, values[0, np.argsort(self.rows.source[0])]

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.rows.in_order(self.keys), self.family)

    @property
    def can_simulate(self) -> bool:
        return self.recorder.is_parametric

    def points(self, covariates: Mapping[str, object] | None = None) -> Points:
        if covariates is None:
            own = self.sample.take(np.sort(self.rows.source[0]))
            return Points(own.covariates.reset_index(drop=True).reindex(range(len(own))), own.trials, own.exposure)
        frame = pd.DataFrame(covariates)
        if missing := [name for name in self.structure.columns if name not in frame]:
            raise InputError(f"give a column for {', '.join(missing)}, which the model needs for its predictions.")
        for name in frame.columns.intersection(self.sample.covariates.select_dtypes("category").columns):
            frame[name] = pd.Categorical(frame[name].map(label_of))
        return Points(frame, exposure=self._exposure_in(frame))

    def _exposure_in(self, frame: pd.DataFrame) -> Floats | None:
        """From the columns that gave the fit's, or else one called `exposure`. Without either, it is one unit."""
        if self.sample.exposure is None:
            return None
        expression = expression_in(self.sample.exposure_name, "exposure", frame.columns)
        if expression and set(columns_of(expression, frame.columns)) <= set(frame.columns):
            return np.asarray(expression.evaluate(frame), float)
        names = [name for name in (self.sample.exposure_name, "exposure") if name in frame]
        return frame[names[0]].to_numpy(float) if names else None
