"""Whether what the settings ask of the models can be answered."""

from collections.abc import Iterator, Sequence

from verosim.errors import InputError, Problem, suggestion
from verosim.inference.derived import check_derived, spellings
from verosim.inference.restricted_mean import MOST_COUNTS
from verosim.inference.solving import check_solve, solved_name
from verosim.kinds.fit.results.workload import Workload
from verosim.models.coefficients import Name
from verosim.study.fit import AVERAGED


def check_questions(workload: Workload, coefficients: Sequence[Sequence[Name]]) -> None:
    """`coefficients` are the names of each model's."""
    settings = workload.settings
    check_derived(settings.derived, coefficients)
    if solve := settings.solve:
        check_solve(solve.covariate, solve.mean, list(workload.steps), list(workload.families.values()))
    if problems := list(_problems(workload, coefficients)):
        raise InputError(*problems)


def _problems(workload: Workload, coefficients: Sequence[Sequence[Name]]) -> Iterator[Problem]:
    settings, columns, numbers = workload.settings, workload.sample.covariates, list(workload.steps)
    subjects = [*columns, *settings.derived, *(workload.questions.quantities if workload.questions else ())]
    subjects += [name for model in workload.models.values() for name in model.coefficients]
    subjects += [name for names in coefficients for name in spellings(names)]
    subjects += [solved_name(solve.covariate, mean) for solve in filter(None, [settings.solve]) for mean in solve.mean]
    for key, sort, known in (
        ("surface", "model", list(workload.models)),
        ("finding_from", "model", list(workload.models)),
        ("focus", "covariate, coefficient, derived quantity or prediction", subjects),
    ):
        if (name := getattr(settings, key)) is not None and name not in known:
            yield Problem(key, f'there is no {sort} "{name}".{suggestion(name, known)}')
    for name, scale in settings.axes.items():
        if name not in numbers:
            yield Problem(f"axes.{name}", f'no model has a numeric covariate "{name}".{suggestion(name, numbers)}')
        elif scale == "log" and columns[name].min() < 0:
            yield Problem(f"axes.{name}", "a log axis cannot hold its negative values. Remove this key.")
    if settings.average and AVERAGED in workload.models:
        yield Problem(f"models.{AVERAGED}", "average gives its predictions this name. Rename the model.")
    if settings.average and not workload.questions:
        yield Problem("average", "there are no predictions to average. Give predict, quantiles or events.")
    if max(settings.restricted_means, default=0) > MOST_COUNTS and any(f.discrete for f in workload.families.values()):
        yield Problem("restricted_means", f"for counts, a limit may be at most {MOST_COUNTS:,}.")
