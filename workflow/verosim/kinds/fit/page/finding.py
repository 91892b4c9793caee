"""What the models say of the subject, in plain words and natural units."""

from itertools import islice

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import circular, ordinal, values
from verosim.kinds.fit.page.covariates import CovariateFinding
from verosim.kinds.fit.page.phrases import MAX_SPELLED_OUT, Finding, quoted, sentence, with_interval
from verosim.kinds.fit.report import FitReport
from verosim.kinds.fit.subject import Subject, by_evidence, subjects
from verosim.wording.censoring import censoring_clause


def finding(fit: FitReport) -> Finding:
    """The subject; then in the details whatever else was asked for, and the model's other covariates."""
    subject = fit.subject
    model = subject.models["model"].value_counts().index[0]
    clause, details = _about(fit, subject) or (
        fit.words("fit.finding.in_tables", model=fit.model(model), response=fit.response),
        [],
    )
    asked = (each for each in islice(subjects(fit, fit.eligible), 1, None) if each.kind in ("derived", "prediction"))
    further = [values.of_subject(fit, each)[0] for each in islice(asked, MAX_SPELLED_OUT)]
    own = subject.models[subject.models["model"] == model]
    others = (
        [name for name in by_evidence(fit, model) if name != subject.name] if len(own) == len(subject.models) else []
    )
    found = (CovariateFinding(fit, own, name).finding(says_adjusted=False) for name in others[:MAX_SPELLED_OUT])
    further += [each[0] for each in found if each]
    return _with_changed_sign(fit, clause), [*details, *map(sentence, further), *_coefficients(fit, model)]


def _about(fit: FitReport, subject: Subject) -> Finding | None:
    if subject.kind == "covariate":
        return CovariateFinding(fit, subject.models, subject.name).finding()
    if subject.kind != "response":
        return values.of_subject(fit, subject)
    return next(filter(None, (each.of_response(fit, subject.models) for each in (ordinal, circular, values))), None)


def under_model(fit: FitReport, model: str) -> str:
    return fit.words("fit.finding.under", model=fit.model(model), finding=finding(fit.under(model))[0])


def _with_changed_sign(fit: FitReport, clause: str) -> str:
    """With a slope of the other sign, a curve's `top` is its bottom. Nobody should quote the one without the other."""
    names = [
        fit.term(row.model, *term)
        for row in fit.of_models(fit.subject.models, fit.table(schema.Notes)).itertuples()
        if row.diagnosis.reason == "sign_changed"
        for term in row.diagnosis.details["terms"]
    ]
    return (
        fit.words("fit.finding.sign_changed", finding=clause, terms=quoted(fit, dict.fromkeys(names)))
        if names
        else clause
    )


def with_censoring(fit: FitReport, clause: str) -> str:
    return censoring_clause(fit.words, clause, fit.table(schema.Counts).iloc[0]) if fit.censored else clause


def _coefficients(fit: FitReport, model: str) -> list[str]:
    """The unknowns of the model's expressions, which the user chose because they mean something."""
    told = [
        f"{fit.term(model, row.parameter, row.term)} = {with_interval(fit, row)}"
        for row in fit.rows(schema.Estimates, group="", model=model).itertuples()
        if row.term
        and fit.form(model, row.parameter) == "expression"
        and (model, row.parameter, row.term) not in fit.random_terms
    ]
    is_few = 0 < len(told) <= MAX_SPELLED_OUT
    return [fit.words("fit.finding.coefficients", coefficients=fit.words.listed(told))] if is_few else []
