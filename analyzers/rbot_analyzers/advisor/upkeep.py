"""Advice that comes from labels, Forge and production, and not from the suite's misses."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.advisor.rules import NO_SETTING
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Recommendation
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.traces import SIGNAL_NAMES, Hotspot, Signal, TrafficReport
from rbot_analyzers.wording import code, count, figure, some

_NO_LABELS = "Untested: traces have no labels, so the failures are only suspected."
_MAX_HOTSPOTS = 5
_GAP_SHARE = 0.05
"""Smaller gaps, taken together, are the long tail that any traffic has."""

_FOR_SHAPE = {
    "typos": "Correct spelling in a `transform` stage, or fuse an arm that matches parts of words.",
    "keywords": "Fuse a lexical arm: embeddings do worse on bare keywords.",
    "abbreviations": "Expand abbreviations in a `transform` stage, or write both forms.",
    "alias": "Expand abbreviations in a `transform` stage, or write both forms.",
    "spellings": "Normalise dates, numbers and identifiers alike in documents and queries.",
    "case": "Fold case and accents alike in documents and queries.",
    "chatty": "Strip greetings and filler from queries in a `transform` stage.",
    "temporal": "Put the year or version in each chunk's text, or filter on it as metadata.",
    "exact": "Use a lexical arm whose tokens keep identifiers whole.",
    "table": "Keep a table's heading and header row in the chunk of each row.",
    "aggregation": "Return more hits, or keep a family of identifiers in one chunk.",
    "comparison": "Split such a query into one for each side, and fuse the results.",
}
_FOR_OTHER_SHAPES = "Read its examples in `rbot forge run`, and try `rbot bench` for another arm."
_FOR_SIGNAL: dict[Signal, str] = {
    "error": "Find what fails for them in the application's logs.",
    "no_results": "Check that the corpus, the filters and the analyser cover them.",
    "slow": "See which stage is slowest in `rbot traces stats`.",
    "low_score": "The corpus may lack their answers. Label some with `rbot labels review`.",
    "churn": "A late stage overturns the ranking for them. Check it with `rbot ablate`.",
}


def from_answers(report: Report) -> Iterator[Recommendation]:
    """Search that misses most answers needs attention, though it never fell and no fix helps."""
    scored = [query for query in report.queries if query.head]
    unanswered = sorted(
        query.id
        for query in scored
        if not any(value for name, value in query.head.items() if not name.startswith("judged@"))
    )
    if 2 * len(unanswered) > len(scored):
        ids = " Check that the retriever names documents as the labels do."
        yield Recommendation(
            id="unanswered",
            source="misses",
            title="Most questions find no answer",
            evidence=f"No answer is returned for {len(unanswered):,} of "
            f"{count(len(scored), 'question')}.",
            action="`rbot explain ID` shows what comes back instead, and `rbot bench` tries other "
            f"pipelines.{ids * (len(unanswered) == len(scored))}",
            affected=len(unanswered),
            queries=tuple(unanswered),
            result="",
            standing=True,
        )


def from_labels(report: Report) -> Iterator[Recommendation]:
    if report.labels is None:
        return
    counts, findings = report.labels.counts, report.labels.findings
    if counts.total > counts.valid:
        queries = tuple(sorted({finding.query for finding in findings}))
        states = counts.model_dump(exclude={"valid"}).items()
        parts = ", ".join(f"{n:,} {state.replace('_', '-')}" for state, n in states if n)
        yield Recommendation(
            id="labels",
            source="labels",
            title="Repair the labels",
            evidence=f"Of {count(counts.total, 'label')}: {parts}.",
            action="Run `rbot labels fix`, then `rbot labels review` for the rest.",
            affected=len(queries),
            queries=queries,
            result="Untested: it changes the suite, not the pipeline.",
            standing=True,
        )


def from_exposure(report: Report) -> Iterator[Recommendation]:
    duplicates = report.exposure.duplicates if report.exposure else None
    served = [g for g in duplicates.largest if g.appearances] if duplicates else []
    if duplicates and served:
        yield Recommendation(
            id="duplicates",
            source="exposure",
            title="Remove duplicate text",
            evidence=f"{count(duplicates.redundant, 'chunk')} could go with no text lost. The most "
            f"served copies are in {some(sorted({chunk.doc for chunk in served[0].chunks}))}.",
            action="Copies take each other's places among the hits. `rbot exposure` lists them.",
            affected=max(chunk.count for group in served for chunk in group.chunks),
            result=NO_SETTING,
        )


def from_forge(forge: ForgeReport) -> Iterator[Recommendation]:
    for shape in (shape for shape in forge.shapes if shape.weak):
        against = "their originals" if shape.source == "queries" else "the suite"
        new = f" {len(shape.newly_failing):,} fail newly." if shape.newly_failing else ""
        yield Recommendation(
            id=f"forge:{shape.shape}",
            source="forge",
            title=f"Weak under stress: {shape.title.lower()}",
            evidence=f"{forge.metric} is {figure(shape.score)} on "
            f"{count(shape.queries, 'synthetic query')}, against {figure(shape.baseline)} on "
            f"{against}.{new}",
            action=f"{_FOR_SHAPE.get(shape.shape, _FOR_OTHER_SHAPES)} "
            "`rbot forge promote` puts such queries under the gates.",
            affected=len(shape.failing),
            result=NO_SETTING,
            standing=True,
        )


def from_traffic(traffic: TrafficReport) -> Iterator[Recommendation]:
    hotspots = sorted(traffic.hotspots, key=lambda hotspot: -hotspot.count)
    yield from map(_hotspot, hotspots[:_MAX_HOTSPOTS])
    if traffic.suite is not None and (gaps := traffic.suite.gaps):
        share, largest = sum(gap.share for gap in gaps), gaps[0]
        served = f", is served mostly from {some(largest.documents)}" if largest.documents else ""
        yield Recommendation(
            id="gaps",
            source="traffic",
            title="Add what users ask to the suite",
            evidence=f"{share:.0%} of traffic, in {count(len(gaps), 'cluster')}, is like no query "
            f"of the suite. The largest has {largest.share:.0%}{served}, and "
            f"{largest.suspected:.0%} of it has a suspected failure.",
            action="Export them with `rbot traces gaps`, and label them with `rbot labels review`.",
            affected=round(share * traffic.traces),
            result="Untested: these queries have no labels yet.",
            standing=share >= _GAP_SHARE,
            examples=largest.examples if traffic.shows_text else (),
        )
    if traffic.drift is not None and (drifted := traffic.drift.drifted):
        names = {str(signal): name for signal, name in SIGNAL_NAMES.items()}
        what = ", ".join(names.get(s.measure, s.measure.replace("_", " ")) for s in drifted)
        yield Recommendation(
            id="traffic-drift",
            source="traffic",
            title="Traffic has changed",
            evidence=f"The latest window differs from the one before in: {what}.",
            action="`rbot traces stats` gives the sizes. Check that the suite is still like it.",
            affected=traffic.drift.after.traces,
            result=_NO_LABELS,
        )


def _hotspot(hotspot: Hotspot) -> Recommendation:
    segment, signal = code(f"{hotspot.segment} = {hotspot.value}"), SIGNAL_NAMES[hotspot.signal]
    return Recommendation(
        id=f"hotspot:{hotspot.signal}:{hotspot.segment}={hotspot.value}",
        source="traffic",
        title=f"Production hotspot in {segment}: {signal}",
        evidence=f"It shows in {count(hotspot.count, 'trace')}: {hotspot.rate:.0%} of that "
        f"segment, against {hotspot.elsewhere:.0%} elsewhere.",
        action=_FOR_SIGNAL[hotspot.signal],
        affected=hotspot.count,
        result=_NO_LABELS,
        standing=True,
    )
