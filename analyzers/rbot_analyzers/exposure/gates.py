"""Gates on how much of the corpus is reached, and how evenly."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from rbot_analyzers.exposure.audit import HUBS
from rbot_analyzers.exposure.contrast import Contrast, ExposureShift
from rbot_analyzers.exposure.sides import AuditSides
from rbot_analyzers.exposure.spread import Levels
from rbot_analyzers.gates.ceilings import ceiling_gate, limit_gate
from rbot_analyzers.gates.policy import Policy
from rbot_analyzers.gates.rules import Rule
from rbot_analyzers.report.exposure import Exposed, ExposureSection
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.statistics import NEGLIGIBLE
from rbot_analyzers.wording import code, count, figure, some

MIN_QUERIES = 20
"""With fewer queries, one query is worth the whole default tolerance."""

_GAINED = 1.5
_SEE = "`rbot exposure --base REF` lists what went dark."


@dataclass(frozen=True, slots=True)
class _Measure:
    subject: str
    title: str
    statistic: Callable[[Levels], float]


def _top(top: int) -> _Measure:
    subject = f"The share of results that the top {top} {{unit}}s take"
    return _Measure(
        subject, "A few passages crowd out other results", partial(Levels.top_share, top=top)
    )


_COVERAGE = _Measure("Coverage by {unit}", "Search reaches less of the text", lambda x: x.coverage)
_MEASURES = {
    "coverage": [_COVERAGE],
    "gini": [_Measure("Gini by {unit}", "Results come from fewer passages", lambda x: x.gini)],
    "hubs": [_top(5), _top(10)],
}


def exposure_gates(
    sides: AuditSides, section: ExposureSection | None, policy: Policy
) -> list[Gate]:
    """`section` is None without a corpus. A relative rule has no gate without a base."""
    rules = policy.rules_for(*_MEASURES, "overlap", "lost-gold") if sides.head.queries else []
    gates = [_gate(rule, sides, section, policy) for rule in rules]
    return [*filter(None, gates), *_workload_errors(sides, policy)]


def _gate(
    rule: Rule, sides: AuditSides, section: ExposureSection | None, policy: Policy
) -> Gate | None:
    if rule.measure == "overlap":
        return _overlap(rule, sides, sides.contrast) if sides.contrast else None
    if section is None and rule.measure != "hubs":
        base = sides.comparison.base
        had_corpus = base is not None and (base.corpus or base.corpus_print) is not None
        if policy.is_default(rule) and not had_corpus:
            return None
        return _unmeasured(rule, "there is no corpus", "Set `corpus`, or remove the rule.")
    if section is not None and rule.measure == "lost-gold":
        return _lost_gold(rule, section)
    if rule.relative:
        return _tolerance(rule, sides, sides.contrast) if sides.contrast else None
    return _bound(rule, sides)


def _tolerance(rule: Rule, sides: AuditSides, contrast: Contrast) -> Gate:
    def excess(shift: ExposureShift) -> float:
        worsening = -shift.delta if rule.measure == "coverage" else shift.delta
        return worsening - rule.allowance(shift.base)

    shifts = [(each, _shift(each, contrast)) for each in _MEASURES[rule.measure]]
    measure, shift = max(shifts, key=lambda pair: excess(pair[1]))
    scope = " of the text that both sides have" if measure is _COVERAGE else ""
    wording = (
        f"{measure.subject.format(unit=sides.unit)}{scope} went from {figure(shift.base)} to "
        f"{figure(shift.head)}, like for like; {figure(rule.allowance(shift.base))} is allowed."
    )
    if excess(shift) <= NEGLIGIBLE:
        return Gate(rule=rule.text, verdict="pass", reason=wording)
    queries, tested = sides.head.queries, rule.option != "exact"
    if tested and queries < MIN_QUERIES:
        small = (
            f"With {count(queries, 'query')} this is only reported; it gates from {MIN_QUERIES}."
        )
        return Gate(rule=rule.text, verdict="pass", reason=f"{wording} {small}")
    # The size of chunks alone moves figures by document a little, so the whole breach must hold.
    beyond = rule.allowance(shift.base) if contrast.level else 0.0
    if tested and not shift.surely_exceeds(beyond):
        return Gate(
            rule=rule.text,
            verdict="inconclusive",
            reason=f"{wording} A bootstrap over the queries does not confirm it.",
            title="Results may come from fewer passages",
            fix="More queries would tell: add some, or set a `workload`.",
            size=excess(shift),
        )
    title = measure.title
    failure = Gate(rule=rule.text, verdict="fail", reason=wording, title=title, size=excess(shift))
    return _naming_hubs(failure, sides)


def _shift(measure: _Measure, contrast: Contrast) -> ExposureShift:
    if measure is _COVERAGE:
        return contrast.coverage()
    return contrast.concentration(measure.statistic)


def _bound(rule: Rule, sides: AuditSides) -> Gate:
    """A floor or a ceiling, on the figure as the report shows it."""
    measure = _MEASURES[rule.measure][0]
    known = sides.base if sides.base_is_known or not sides.has_corpus else None
    base, head = (
        None if reach is None else measure.statistic(Levels(reach.by("chunk").counts))
        for reach in (known, sides.head)
    )
    subject = measure.subject.format(unit="document" if sides.head.whole else "chunk")
    gate = limit_gate(rule, subject, base, head or 0.0, measure.title, _SEE)
    if gate.verdict != "fail":
        return gate
    if (contrast := sides.contrast) and contrast.gains_answers:
        delta = _shift(measure, contrast).delta
        if (-delta if measure is _COVERAGE else delta) <= NEGLIGIBLE:
            reason = f"{gate.reason} Apart from the right answers that it gains, it is no worse."
            return Gate(rule=rule.text, verdict="pass", reason=reason)
    return _naming_hubs(gate, sides)


def _overlap(rule: Rule, sides: AuditSides, contrast: Contrast) -> Gate:
    subject = f"The mean overlap of each query's {sides.unit}s with the base's"
    fix = "Look at the queries that moved most."
    return limit_gate(
        rule, subject, None, contrast.overlap(), "Results moved more than allowed", fix
    )


def _lost_gold(rule: Rule, section: ExposureSection) -> Gate | None:
    base, head = section.base and section.base.gold, section.head.gold
    if head is None:
        return _unmeasured(rule, "no query has a positive label", "Add labels, or remove the rule.")
    # Where the base's figures are unknown, its labels still tell which losses are new.
    before = base.lost_share if base else None
    new = [passage for passage in head.lost_passages if passage.new]
    if before is None and section.overlap is not None:
        before = (head.lost - len(new)) / head.passages
    gate = ceiling_gate(
        rule,
        "The share of labelled passages that no query retrieves",
        before,
        head.lost_share,
        title=f"No query retrieves {count(head.lost, 'labelled passage')}",
        fix="`rbot exposure` lists them, and `rbot explain` tells why a query misses one.",
    )
    if gate is None or gate.verdict == "pass" or not new:
        return gate
    reason = f"{gate.reason} Newly lost: {some([p.location or p.doc for p in new])}."
    places = tuple(passage.location for passage in new if passage.location)
    return gate.model_copy(update={"reason": reason, "locations": places})


def _unmeasured(rule: Rule, why: str, fix: str) -> Gate:
    return Gate(
        rule=rule.text,
        verdict="fail",
        reason=f"{code(rule.text)} cannot be checked, because {why}.",
        title="An exposure gate cannot be checked",
        fix=fix,
    )


def _naming_hubs(gate: Gate, sides: AuditSides) -> Gate:
    """Add the hubs that the change made or fed. An acceptance then covers only their documents."""
    before = sides.listing.base_counts
    usual = 0 if before is None else int(before.max(initial=0))
    hubs = [hub for hub in sides.listing.hubs(HUBS) if _gained(hub, usual)]
    if not hubs:
        return gate.model_copy(update={"fix": _SEE})
    top, names = hubs[0], some([hub.id for hub in hubs], 5)
    named = (
        f"{'Hub' if len(hubs) == 1 else 'Hubs'}: {names}. "
        f"{'It' if len(hubs) == 1 else 'The first'} is returned for {top.count:,} of "
        f"{count(sides.head.queries, 'query')}."
    )
    return gate.model_copy(
        update={
            "reason": f"{gate.reason} {named}",
            "fix": "Split, shorten or exclude text that matches everything, such as an index page "
            "or boilerplate, or undo the boost that favours it.",
            "ids": tuple(sorted({hub.doc for hub in hubs})),
            "locations": tuple(hub.location for hub in hubs if hub.location),
        }
    )


def _gained(hub: Exposed, most_on_base: int) -> bool:
    if hub.base_count is None:
        return hub.count > most_on_base
    return hub.count > _GAINED * max(hub.base_count, most_on_base / 2)


def _workload_errors(sides: AuditSides, policy: Policy) -> Iterator[Gate]:
    """Failed queries must not pass unseen. Their errors may quote real users, so none is kept."""
    if sides.workload is None:
        return
    head, base = sides.workload
    errors = [
        result.error
        for query, result in head.results.items()
        if result.error and base is not None and base[query].error is None
    ]
    share = len(errors) / max(len(head.results), 1)
    if share > policy.settings.max_error_rate + NEGLIGIBLE:
        wording = f"{len(errors):,} of {count(len(head.results), 'workload query')}"
        yield Gate(
            rule="workload-errors",
            verdict="fail",
            reason=f"{wording} failed, which the base answered.",
            title=f"The retriever failed on {wording}",
            fix="`rbot exposure` shows the error. For a flaky service, set `gates.max_error_rate`.",
            size=share,
            acceptable=False,
        )
