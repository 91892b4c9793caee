"""The ways in which a batch's noise may differ from what its model assumes, each with its evidence and variance."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, reduce
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.clusters import LEAST_CLUSTERS, MOST_CLUSTERS_A_ROW, cluster_codes, is_named_like_clusters
from verosim.inference.robust.correlation import Correlation
from verosim.inference.robust.evidence import IGNORED, LEAST_DEGREES, Test, Totals, overdispersion, unequal_spread
from verosim.inference.robust.neighbours import Line
from verosim.inference.robust.residuals import Partition, Residuals
from verosim.inference.robust.sandwich import Sandwich, Variance
from verosim.numerics.ranks import dense_ranks
from verosim.numerics.sums import shared_within
from verosim.policy import Policy

Cause = Literal["", "spread", "dispersion", "clusters", "slopes", "serial", "spatial"]
Estimator = Callable[[Integers, Floats, Floats], Variance]
"""From sets of targets: their members, their directions and their variances under the model."""

_MOST_DOSES = 12
"""A number with no more values can be a treatment, within which clusters are numbered."""
_PROBE = 1000
_LEAST_UNNAMED = 5
_NUMBERING = re.compile(r"\d|^.{1,2}$|^[IVX]+$")
_USED_UP, _NEGLIGIBLE_SHARE = 1e-8, 0.01
_LEAST_PLACES = 8
_LESSER_TEST = 4
"""The factor on the p-value of a test that only backs up another."""
_MOST_PLACES = 2000
"""Of a fitted correlation, whatever the effort. Its matrices must fit in memory."""
_LEAST_BLOCKS, _MANY_BLOCKS = 7, 16
"""Between these, their sandwich is so noisy that it counts only if it clearly exceeds the fitted correlation's."""


@dataclass(frozen=True, eq=False)
class Suspect:
    """Arrays have an entry for each member."""

    cause: Cause
    columns: tuple[str, ...]
    """Those that it is about. Of clusters, any after the first are the factors within which they are numbered."""
    estimator: Estimator
    applies: Flags
    test: Test
    """Of the residuals as a whole. Its p-value allows for the other suspects of its kind."""
    tries: Floats | float = np.inf
    """Where a target's own excess of variance is evidence too, the factor on that p-value."""
    after: tuple["Suspect", ...] = ()
    """Those whose variance it must exceed for that."""
    totals: Totals | None = None
    """Of clusters, whose test counts only for the targets that their intercepts bear on."""
    is_settled: bool = True
    """False for an undeclared column, which might be a consequence of the response."""
    is_declared: Flags | bool = False
    """Whether it is allowed for without evidence."""

    @property
    def name(self) -> str:
        return (":" if self.cause == "clusters" else ", ").join(self.columns)


class Suspects:
    def __init__(self, residuals: Residuals, policy: Policy, shortcuts: set[str]) -> None:
        """`shortcuts` gains the name of any budget that an estimator has passed.

        No estimator may refer to this object, which holds them: their arrays would outlive the fit.
        """
        self.residuals, self._scores, self._policy, self._shortcuts = residuals, residuals.scores, policy, shortcuts
        self._sample, members = self._scores.sample, len(self._scores.counts)
        self._everywhere, self._no_test = np.ones(members, bool), Test(np.full(members, np.nan), np.ones(members))
        self._has_residuals = self._scores.shifts is not None
        self.rows = Suspect("spread", (), self._sandwich(), self._everywhere, self._no_test)
        self.all = [*self._of_rows(), *self._of_effects(), *self._of_labels(), *self._of_lines()]

    def _of_rows(self) -> Iterator[Suspect]:
        residuals, columns = self.residuals, self._scores.columns
        if not self._has_residuals or self._scores.spread == "binary":
            return
        applies = residuals.dispersion[1] > LEAST_DEGREES
        tries = len(columns)
        if self._scores.spread == "tied":
            # Most of what is wrong with such a family's spread is its dispersion.
            tries *= _LESSER_TEST
            yield Suspect(
                "dispersion",
                (),
                partial(_dispersed, residuals, self.rows.estimator),
                applies,
                overdispersion(residuals),
            )
        for name in columns:
            test = unequal_spread(residuals, self._sample.covariates[name])
            yield Suspect("spread", (name,), self.rows.estimator, applies, _among(test, tries))

    def _of_effects(self) -> Iterator[Suspect]:
        """The model's own clusters have an intercept, so only a target's own variance can show what else differs."""
        for name, clusters, _ in self._scores.effects:
            partition = self.residuals.partition(clusters)
            applies = partition.clusters >= LEAST_CLUSTERS
            yield Suspect(
                "slopes", (name,), self._sandwich(partition), applies, self._no_test, len(self._scores.effects)
            )

    def _of_labels(self) -> Iterator[Suspect]:
        sample, around = self._sample, self._sample.surroundings
        labels = {name: cluster_codes(sample.labels[name]) for name in around.candidates}
        if around.within and sample.sequences:
            labels[around.within] = dense_ranks(sample.sequences.numbers)[0]
        columns = {
            name: self._numberings(name, codes)
            for name, codes in labels.items()
            if (
                name not in self._scores.columns
                or (name in around.declared and self._sample.covariates[name].dtype == float)
            )
            and not any(_are_same(codes, each.clusters) for each in self._scores.effects)
        }
        tries = np.maximum(sum(each.is_usable * 1.0 for numberings in columns.values() for each in numberings), 2)
        for whole, *finer in columns.values():
            best = np.argmin([each.test.p_value for each in finer], axis=0) if finer else 0
            after, is_whole, name = [], self._everywhere, whole.columns[0]
            is_plausible = self._is_plausible(whole, labels[name])
            # A few words, such as kinds of tumour, are not numbers that each treatment uses afresh.
            may_be_numbered = is_plausible | (name in sample.labels and _are_numbers(sample.labels[name]))
            for number, each in enumerate(finer):
                applies = each.is_usable & (best == number) & may_be_numbered
                if whole.totals and each.totals:
                    applies &= ~(whole.is_usable & whole.totals.are_shared(each.totals))
                after.append(self._of_clusters(each._replace(is_usable=applies), applies, tries))
                is_whole = is_whole & ~applies
            yield from after
            plausible = whole._replace(is_usable=whole.is_usable & is_plausible)
            yield replace(self._of_clusters(plausible, is_whole, tries), after=tuple(after))
            if name in around.declared and self._has_residuals:
                yield self._unreplicated(whole)

    def _is_plausible(self, clusters: "_Clusters", codes: Integers) -> Flags:
        """A few labels are more often a treatment, unless they are named like clusters or lie within one."""
        name, around = clusters.columns[0], self._sample.surroundings
        if name in (*around.declared, around.within) or is_named_like_clusters(name):
            return self._everywhere
        is_plausible = (count := clusters.partition.clusters) >= _LEAST_UNNAMED
        for levels in () if is_plausible.all() else self._treatments.values():
            cells = self.residuals.partition(codes * (levels.max() + 1) + levels)
            is_plausible |= cells.clusters == count
        return is_plausible

    def _unreplicated(self, clusters: "_Clusters") -> Suspect:
        """Where the model's terms use up the declared clusters, nothing bounds a comparison between them."""
        totals = clusters.totals or Totals.of(self.residuals, clusters.partition)

        def estimator(members: Integers, directions: Floats, total: Floats) -> Variance:
            is_between = totals.share_between(members, directions) > _NEGLIGIBLE_SHARE
            return Variance(np.where(is_between, np.inf, np.nan), np.ones(len(members)), np.ones(len(members)))

        applies = (totals.variances.sum(axis=1) < _USED_UP * totals.information.sum(axis=1)) & (
            clusters.partition.clusters > 1
        )
        return Suspect("clusters", clusters.columns, estimator, applies, self._no_test, is_declared=True)

    def _of_clusters(self, clusters: "_Clusters", is_chosen: Flags, tries: Floats) -> Suspect:
        """Only the chosen reading of a column has its test, or its declaration, count."""
        around, name = self._sample.surroundings, clusters.columns[0]
        test = Test(*np.where(is_chosen & clusters.is_usable, clusters.test, self._no_test))
        return Suspect(
            "clusters",
            clusters.columns,
            self._sandwich(clusters.partition),
            clusters.is_usable,
            _among(test, tries),
            tries=2 * tries if self._has_residuals else tries,
            totals=clusters.totals,
            is_settled=name in (*around.declared, around.within),
            is_declared=is_chosen & (name in around.declared),
        )

    def _numberings(self, name: str, codes: Integers) -> list["_Clusters"]:
        """A column's labels as they stand, then as numbered afresh within each of the model's treatments."""
        found = [self._clusters((name,), codes)]
        for columns, levels in self._treatments.items():
            cells = self._clusters((name, *columns), codes * (levels.max() + 1) + levels)
            found.append(
                cells._replace(is_usable=cells.is_usable & (cells.partition.clusters > found[0].partition.clusters))
            )
        return found[:1] + [each for each in found[1:] if each.is_usable.any()]

    @cached_property
    def _treatments(self) -> dict[tuple[str, ...], Integers]:
        """The levels of each of the model's factors, and of all together."""
        found: dict[tuple[str, ...], Integers] = {}
        for name in self._scores.columns if self._has_residuals else ():
            column = self._sample.covariates[name]
            if isinstance(column.dtype, pd.CategoricalDtype):
                found[name,] = cluster_codes(column)
            elif column[:_PROBE].nunique() <= _MOST_DOSES and column.nunique() <= _MOST_DOSES:
                found[name,] = dense_ranks(column.to_numpy())[0]
        if len(found) > 1:
            joint = reduce(lambda left, right: dense_ranks(left * (right.max() + 1) + right)[0], found.values())
            found[sum(found, ())] = joint
        return found

    def _clusters(self, columns: tuple[str, ...], codes: Integers) -> "_Clusters":
        return self._judged(columns, self.residuals.partition(codes))

    def _judged(self, columns: tuple[str, ...], partition: Partition) -> "_Clusters":
        count = partition.clusters
        least = 2 if columns[0] in self._sample.surroundings.declared else LEAST_CLUSTERS
        is_usable = (count >= least) & (count <= MOST_CLUSTERS_A_ROW * partition.counts.sum(axis=1))
        if not self._has_residuals or not is_usable.any():
            return _Clusters(columns, partition, None, is_usable, self._no_test)
        totals = Totals.of(self.residuals, partition)
        is_usable &= totals.dispersion[1] > LEAST_DEGREES
        return _Clusters(
            columns, partition, totals, is_usable, Test(*np.where(is_usable, totals.alike(), self._no_test))
        )

    def _of_lines(self) -> Iterator[Suspect]:
        residuals, around = self.residuals, self._sample.surroundings
        lines = [(each.columns, Line.of_axis(residuals, each)) for each in around.axes]
        if self._sample.sequences and self._has_residuals:
            lines.append(((around.order,), Line.of_sequences(residuals)))
        tries = np.maximum(sum(1.0 * (line.places.clusters >= _LEAST_PLACES) for _, line in lines), 1)
        for columns, line in lines:
            # A time of the row's own, such as its year of death, can be a consequence of the response.
            is_settled = len(columns) > 1 or columns[0] in (around.order, *self._scores.columns, *around.declared)
            yield from (replace(each, is_settled=is_settled) for each in self._of_line(columns, line, tries))

    def _of_line(self, columns: tuple[str, ...], line: Line, tries: Floats) -> Iterator[Suspect]:
        """A fitted correlation, which is precise but knows only the first predictor, then sandwiches."""
        cause: Cause = "serial" if len(columns) == 1 else "spatial"
        count = line.places.clusters
        if not (applies := count >= _LEAST_PLACES).any():
            return
        places, blocks = self._judged(columns, line.places), self._judged(columns, line.runs(np.sqrt(count)))
        test = self._no_test
        after: tuple[Suspect, ...] = ()
        if self._has_residuals:
            test = (places.totals or Totals.of(self.residuals, line.places)).neighbours_alike(line.owners)
            # The last two see weak correlation that reaches far, and rows that share a place.
            least = np.min(
                [test.p_value, _LESSER_TEST * blocks.test.p_value, _LESSER_TEST * places.test.p_value], axis=0
            )
            test = _among(test._replace(p_value=least), tries)
            test = Test(*np.where(applies, test, self._no_test))
            is_wanted = applies & (test.p_value < IGNORED)
            after = (Suspect(cause, columns, self._correlation(line, is_wanted), is_wanted, test),)
        yield from after
        for each in (places, blocks):
            own = self._no_test._replace(p_value=np.where(each.partition.clusters >= _MANY_BLOCKS, test.p_value, 1))
            sandwich = self._sandwich(each.partition)
            yield Suspect(
                cause,
                columns,
                sandwich,
                applies & each.is_usable & (each.partition.clusters >= _LEAST_BLOCKS),
                own,
                _LESSER_TEST * tries,
                after,
            )

    def _correlation(self, line: Line, is_wanted: Flags) -> Estimator:
        residuals, budget, shortcuts = self.residuals, self._policy.correlated_places, self._shortcuts

        @cache
        def fitted() -> Correlation | None:
            most = min(budget, _MOST_PLACES)
            if (line.places.clusters[is_wanted] > budget).any():
                shortcuts.add("correlated_places")
            cells = line.runs(np.ceil(line.places.clusters / most))
            # So many sequences are left to the sandwich over them.
            if cells.width > 2 * most:
                return None
            return Correlation.of(Totals.of(residuals, cells), line.centres(cells), is_wanted)

        def estimator(members: Integers, directions: Floats, total: Floats) -> Variance:
            found = fitted()
            return (
                found.variance(members, directions, total) if found else Variance(0 * total, 0 * total, np.inf * total)
            )

        return estimator

    def _sandwich(self, partition: Partition | None = None) -> Estimator:
        """Over these clusters, or else over the rows."""
        residuals, most, shortcuts = self.residuals, self._policy.robust_units, self._shortcuts

        @cache
        def made() -> Sandwich:
            found = Sandwich.of_clusters(residuals, partition, most) if partition else Sandwich.of_rows(residuals, most)
            if found.weights.shape[1] < (partition.width if partition else residuals.row_counts.shape[1]):
                shortcuts.add("robust_units")
            return found

        return lambda members, directions, total: made().variance(members, directions)


class _Clusters(NamedTuple):
    columns: tuple[str, ...]
    partition: Partition
    totals: Totals | None
    is_usable: Flags
    test: Test


def _dispersed(
    residuals: Residuals, of_rows: Estimator, members: Integers, directions: Floats, total: Floats
) -> Variance:
    """Quasi-likelihood's."""
    ratio, degrees = (each[members] for each in residuals.dispersion)
    share = of_rows(members, directions, total).share if residuals.scores.effects else np.ones(len(members))
    return Variance(ratio * share * total, share, degrees)


def _among(test: Test, tries: Floats | float) -> Test:
    """By Šidák's correction."""
    return test._replace(p_value=-np.expm1(tries * np.log1p(-np.minimum(test.p_value, 1))))


def _are_numbers(labels: pd.Series) -> bool:
    return all(_NUMBERING.search(str(each)) for each in labels.cat.categories)


def _are_same(one: Integers, other: Integers) -> bool:
    return bool(one.max() == other.max()) and shared_within(other, one) is not None
