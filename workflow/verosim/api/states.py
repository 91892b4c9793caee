"""`verosim.states`."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import pandas as pd

from verosim.api.analysis import Analysis, sample_of
from verosim.api.arguments import Data, Factors, as_frame, documented, settings_from
from verosim.api.display import WithFindings, fit_heading
from verosim.api.keys import StatesKeys
from verosim.arrays import Floats
from verosim.datasets.definitions import with_constants
from verosim.errors import InputError
from verosim.inference import bootstrap
from verosim.inference.intervals import check_level
from verosim.kinds.states.answers import StateAnswers, point_estimates
from verosim.kinds.states.fitting import Candidates, Fitted
from verosim.kinds.states.refits import Refitter, usual_refits
from verosim.models.states.search import Tally
from verosim.study.states import StatesModel, StatesSettings

_MODEL = "model"
_OF_ANALYSES = ("models", "focus", "bootstrap", "checks")


@dataclass(frozen=True, eq=False, repr=False)
class StatesFit(WithFindings):
    """One mixture or hidden Markov model, fitted. Reading it changes nothing."""

    _fitted: Fitted
    _index: pd.Index
    _analysis: Analysis
    _answers: dict[float, StateAnswers] = field(default_factory=dict)

    _MAIN_TABLES = ("summaries", "transitions")

    @property
    def _heading(self) -> str:
        return fit_heading(f"{self._analysis.settings.models[_MODEL].states} states", self.status, self.loglik, self.n)

    @property
    def status(self) -> str:
        """`ok`, `boundary` or `failed`."""
        return self._fitted.fits.diagnoses[0].status

    @property
    def message(self) -> str:
        """The reason for the status."""
        return self._fitted.fits.message(0)

    @property
    def loglik(self) -> float:
        return float(self._fitted.fits.logliks[0])

    @property
    def n(self) -> int:
        """The number of observations."""
        return int(self._fitted.model.counts[0])

    @property
    def k(self) -> int:
        """The number of estimated coefficients."""
        return int(self._fitted.model.sizes[0])

    @property
    def names(self) -> list[str]:
        return list(map(str, self._fitted.model.coefficients.names))

    @property
    def starts(self) -> Tally:
        """How many were `tried`, how many `reached` the best peak, and how many `collapsed`."""
        return self._fitted.tally

    @property
    def results(self) -> Any:
        """statsmodels' GenericLikelihoodModelResults."""
        return self._with_maximum().fits.results

    def estimates(self) -> pd.DataFrame:
        """Each coefficient, with its standard error."""
        return point_estimates(self._fitted)

    def intervals(self, level: float = 0.95, small_sample: bool = False) -> pd.DataFrame:
        """Profile limits at the chi-square cut-off or, with `small_sample`, the limits that pages report."""
        table = self._at(level).estimates()
        table = table if small_sample else table.assign(lower=table["profile_lower"], upper=table["profile_upper"])
        return table.loc[:, :"upper"]

    def covariance(self) -> Floats:
        """Of the estimates, from the observed information; NaN for those on a boundary."""
        return self._fitted.fits.covariance(0)

    def transitions(self, level: float = 0.95) -> pd.DataFrame:
        return self._at(level).transitions()

    def summaries(self, level: float = 0.95) -> pd.DataFrame:
        """Each state's means and medians, its share of the rows, and how long it lasts."""
        return self._at(level).summaries()

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        return self._at(level).effects()

    def states(self) -> pd.DataFrame:
        """Each used row's most likely state and the chance of each, in the table's order and with its index."""
        rows = self._fitted.model.sample.lower.astype(int)
        table = self._at(0.95).states_by_row().drop(columns="line").set_axis(rows).sort_index()
        return table.set_axis(self._index[table.index])

    def bootstrap(self, refits: int = 1000, seed: int = 1) -> pd.DataFrame:
        """One row a refit: a column for each coefficient, and `status`."""
        return bootstrap.refit_table(self._with_maximum().fits, 0, refits, seed)

    def checks(self, refits: int | None = None, seed: int = 1, level: float = 0.95) -> pd.DataFrame:
        """Goodness of fit, on one-step-ahead residuals. By default, with as many refits as the workflow would make."""
        refitter = Refitter.of(self._with_maximum(), seed)
        refits = usual_refits(self._fitted, self._analysis.settings.policy) if refits is None else refits
        bootstrap.check_size(self.n, refits)
        return refitter.checks(
            list(refitter.blocks(refits).values()), level, self._analysis.settings.declares_sequences
        )

    def _with_maximum(self) -> Fitted:
        if self.status == "failed":
            raise InputError(self.message)
        return self._fitted

    def _at(self, level: float) -> StateAnswers:
        check_level(level)
        if level not in self._answers:
            self._answers[level] = StateAnswers(self._with_maximum(), level, self._analysis.settings.policy)
        return self._answers[level]


@documented(StatesSettings, StatesModel)
def states(frame: Data, *, factors: Factors = None, **keys: Unpack[StatesKeys]) -> StatesFit:
    """Fit one mixture or hidden Markov model. Gives a `StatesFit`."""
    if unknown := [name for name in _OF_ANALYSES if name in keys]:
        raise InputError(f"verosim.states fits one model, and takes no {unknown[0]}. Give states, and use its methods.")
    model = {name: value for name, value in keys.items() if name in StatesModel.model_fields}
    chosen = {name: value for name, value in keys.items() if name not in model} | {"models": {_MODEL: model}}
    table: pd.DataFrame = as_frame(frame, factors)
    try:
        settings = with_constants(settings_from(StatesSettings, chosen), table.columns)
        asked = Analysis(settings, sample_of(table, settings))
        candidates = Candidates.of(settings, asked.sample, asked.context)
        candidates.refuse_sorted_rows()
        return StatesFit(candidates.fit(_MODEL), table.index, asked)
    except InputError as error:
        problems = (each._replace(key=each.key.removeprefix(f"models.{_MODEL}").lstrip(".")) for each in error.problems)
        raise InputError(*problems) from None
