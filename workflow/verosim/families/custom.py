"""A user's own family, written on the natural scale, and its adaptation to the built-in interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.errors import InputError
from verosim.families import base
from verosim.families.base import Eta, Parameter, Prepared, Size, repeated
from verosim.families.numerical import differentiate
from verosim.families.quantiles import quantile
from verosim.families.support import COUNTS, POSITIVE, REAL, UNIT
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_one_minus_exp

SUPPORTS = {"real": REAL, "positive": POSITIVE, "unit": UNIT, "counts": COUNTS}


class Family:
    """Subclass this as `verosim.Family`. Arguments are arrays that broadcast; parameters arrive by name.

    Required: `support`, `links`, `start(y)` and `log_density(y, ...)`.
    Optional: `log_cdf(y, ...)`, `log_sf(y, ...)`, `draw(rng, size, ...)` and `moments(...)` (mean and variance).
    """

    support: str
    """`real`, `positive`, `unit` or `counts`."""
    links: dict[str, str]
    """Each parameter's link, which gives its range: `identity`, `log` or `logit`."""


class Adapted(base.Family):
    knows_units = False
    reload: Callable[[], base.Family] | None = None
    """Set for a class from a file, which pickle cannot find by its name."""

    def __init__(self, own: Any) -> None:
        self.name = own.__name__
        missing = [each for each in ("support", "links", "start", "log_density") if not hasattr(own, each)]
        if missing:
            raise InputError(f"the family {self.name} has no {', '.join(missing)}.")
        if own.support not in SUPPORTS:
            raise InputError(f"the support of {self.name} must be one of {', '.join(SUPPORTS)}.")
        if not own.links or not set(own.links.values()) <= {"identity", "log", "logit"}:
            raise InputError(f"each link of {self.name} must be identity, log or logit.")
        self.own = own()
        self.support = SUPPORTS[own.support]
        self.parameters = tuple(Parameter(name, link) for name, link in own.links.items())
        self.has_tails = hasattr(own, "log_cdf") or hasattr(own, "log_sf")
        self.has_draws = hasattr(own, "draw") or self.has_tails
        self.has_moments = hasattr(own, "moments")
        self.takes_exposure = self.discrete and self.parameters[0].link == "log"

    def __reduce__(self) -> tuple[Any, ...]:
        return (self.reload, ()) if self.reload else (Adapted, (type(self.own),))

    def _call(self, method: str, *arguments: Any, eta: Eta = ()) -> Any:
        values = {each.name: each.from_link(linked) for each, linked in zip(self.parameters, eta, strict=False)}
        try:
            return getattr(self.own, method)(*arguments, **values)
        except Exception as error:
            raise InputError(f"{self.name}.{method} raised {type(error).__name__}: {error}") from error

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        def value(at: Eta) -> Floats:
            return np.asarray(self._call("log_density", data[0], eta=at), float)

        return differentiate(value, eta, self) if derivatives else Jet(value(eta))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        given = {name: self._call(name, y, eta=eta) for name in ("log_cdf", "log_sf") if hasattr(self.own, name)}
        other = log_one_minus_exp(next(iter(given.values())))
        return given.get("log_cdf", other), given.get("log_sf", other)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        if not self.has_moments:
            return np.nan * eta[0], np.nan * eta[0]
        mean, variance = self._call("moments", eta=eta)
        return np.asarray(mean, float), np.asarray(variance, float)

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        if hasattr(self.own, "draw"):
            return np.asarray(self._call("draw", rng, size, eta=eta), float)
        return quantile(self, rng.random(size), eta, trials)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        found = []
        for values, counts in zip(*np.broadcast_arrays(y, weights), strict=True):
            start = self._call("start", values[repeated(counts)])
            if not isinstance(start, dict) or set(start) != set(self.own.links):
                raise InputError(f"{self.name}.start must return a dict with the keys {', '.join(self.own.links)}.")
            found.append([each.to_link(start[each.name]) for each in self.parameters])
        return [list(np.array(found).T[:, :, None])]

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        """A parameter without limits is taken to vary on the scale of the largest parameter."""
        largest = np.max(
            np.broadcast_arrays(*(np.abs(p.from_link(x)) for p, x in zip(self.parameters, eta, strict=True))), 0
        )
        return [np.where(largest > 0, largest, 1.0) if each.link == "identity" else 1.0 for each in self.parameters]
