"""The tables of `kind: power`."""

from verosim.tables.schema import Published, Working


class Power(Published):
    """A row for each scenario and size."""

    scenario: int
    size: int
    power: float
    lower: float
    upper: float
    """The limits of the simulation's error."""
    width: float
    exaggeration: float
    failed: int
    within: float
    """The second size, if there is one."""
    rows: int
    cost: float
    measure: str
    effect: float
    simulations: int
    chosen: str
    """`true` for a scenario's cheapest size that reaches the goal."""


class Sensitivity(Published):
    """At the size of the finding, under another effect: `none`, or `cautious` from the pilot's interval."""

    case: str
    size: int
    within: float
    measure: str
    effect: float
    power: float
    lower: float
    upper: float
    failed: int
    simulations: int


class Assumed(Published):
    scenario: int
    parameter: str
    term: str
    value: float
    source: str
    """`given`, `pilot`, or `effect` for one that follows from that key."""


class Outline(Working):
    """One row. The true claim of each row of Power, then of Sensitivity, is the row of Headlines in that position."""

    model: str
    units: object
    """The names of the sizes."""
    leading: int
    """The row of Power that the finding is about."""
    pilot: object
    """The pilot's row of Headlines, as a dict, if the effect is its estimate."""
    widening: float
    """How many times wider than its model's own the pilot's interval is."""
    pilot_clusters: object
    """How many each factor has in the pilot."""
    censored: float
    """The mean share of such values, at the finding's size."""
    omits_pilot: bool
    """Whether a listed size was left out as the pilot's own."""
