"""How results show themselves: by the sentences, tables and figures of the workflow's page."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from verosim.api.analysis import Analysis
from verosim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from verosim.api.figures import Figures
    from verosim.api.summary import Summary
    from verosim.tables.result import Result
    from verosim.wording.report import Report


def fit_heading(name: str, status: str, loglik: float, count: int) -> str:
    return f"{name}: {status}" + f", log-likelihood {loglik:.4f}, n = {count}" * (status != "failed") + "."


class Displayed:
    """Nothing is worked out until it is shown. Jinja and Matplotlib wait too: they take longer to load than a fit."""

    _analysis: Analysis
    _tables: Result | None = None
    """All but those that only figures need, if they have been made."""
    _MAIN_TABLES: ClassVar[tuple[str, ...]]
    """The page's tables that are shown at once. A notebook folds the others away."""

    @property
    def _heading(self) -> str:
        """A line of the object's own attributes, which are in English."""
        return ""

    @property
    def finding(self) -> str:
        """The sentence that opens the page."""
        from verosim.api.reporting import report_of
        from verosim.kinds.registry import kind_of

        report = report_of(self._analysis, self._tables or self._result, "en")
        return kind_of(report.settings).page(report).finding

    def describe(self, language: str = "en") -> Summary:
        """The page's warnings, finding and tables, to print or to display."""
        from verosim.api.summary import Summary

        return Summary(self._report(language), self._MAIN_TABLES, self._heading if language == "en" else "")

    def plot(self, language: str = "en") -> Figures:
        """The page's figures: a dict of Matplotlib figures by name, which pyplot does not know of."""
        from verosim.api.figures import Figures

        return Figures(self._report(language))

    @cached_property
    def _result(self) -> Result:
        from verosim.api.reporting import result_of

        return result_of(self._analysis)

    def _report(self, language: str) -> Report[Any]:
        from verosim.api.reporting import report_of

        return report_of(self._analysis, self._result, language)

    def __repr__(self) -> str:
        try:
            return repr(self.describe())
        except InputError as error:
            return f"{self._heading} {error}".strip()

    def _repr_html_(self) -> str | None:
        """None tells a notebook to show the plain text."""
        try:
            return self.describe()._repr_html_()
        except InputError:
            return None


class WithFindings(Displayed):
    @property
    def findings(self) -> pd.DataFrame:
        """The rows of findings.csv. The first is the headline."""
        return self._result.tables["findings"]


class Tables(Displayed):
    """For a frozen dataclass whose fields are an analysis's tables, and nothing else."""

    def of(self, analysis: Analysis, tables: Result | None = None) -> Self:
        object.__setattr__(self, "_tables", tables)
        object.__setattr__(self, "_analysis", analysis)
        return self
