"""`rbot explain`: one query's way through the pipeline, the history and production."""

from __future__ import annotations

from difflib import get_close_matches

from rbot.history.past import last_advice, past_of
from rbot.project.measurement import measure
from rbot.project.versions import Project
from rbot.review.privacy import shown_only, text_policy
from rbot.traces.workload import matching_traces
from rbot_analyzers.diagnosis.ablation import stage_views
from rbot_analyzers.diagnosis.causes import Diagnoser
from rbot_analyzers.diagnosis.explanation import Explanation, TraceMatches, TraceView
from rbot_analyzers.diagnosis.reruns import Reruns, any_stage
from rbot_analyzers.history.lineage import Lineages
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.faults import ANY_BUT_ALL
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.summaries.queries import query_reports
from rbot_analyzers.wording import code, some
from rbot_retrieval.formats.records import id_for
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.lines import iso_time
from rbot_retrieval.traces.model import Trace, query_key

_TRACE_HITS = 3


def find_query(project: Project, asked: str, *, new: bool = False) -> Query:
    """The suite's query with that id or that text; if `new`, an unlabelled one with that text."""
    suite = project.suite
    if not asked.strip():
        raise RbotError("The query is empty.", fix="Give its id or its text.")
    if new:
        return Query(id_for(asked, {}), asked)
    if asked in suite:
        return suite[asked]
    key = query_key(asked)
    alike = [query for query in suite if query_key(query.text) == key]
    if len(alike) > 1:
        ids = some([query.id for query in alike], 5)
        raise RbotError(f"Several queries have that text: {ids}.", fix="Give the id of one.")
    if alike:
        return alike[0]
    names = {name: query.id for query in suite for name in (query_key(query.text), query.id)}
    near = get_close_matches(asked, names, n=1)
    raise RbotError(
        f"has no query with the id or text {code(asked)}.",
        path=project.config.queries,
        fix=(f"Did you mean {code(names[near[0]])}? " if near else "")
        + "To run text that is not in the suite, add `--new`.",
    )


def explain_query(
    project: Project,
    query: Query,
    *,
    metric: str | None = None,
    history: str | None = None,
    published: bool = True,
) -> Explanation:
    """Without `history`, the data branch is read if there is one."""
    lead = parse_metric(metric) if metric else project.file.metrics[0]
    past = past_of(project, history)
    advice = last_advice(project, past)
    side = measure(project, Suite([query]))
    # An error is part of the query's story. Ids that match nothing leave it without one.
    if side.faults.unknown_ids:
        side.faults.require(ANY_BUT_ALL)
    reruns = Reruns(project.spec, side.run.results, project.runner.probe, any_stage)
    misses = Diagnoser(side, reruns).misses
    metrics = tuple(dict.fromkeys([lead, *project.file.metrics]))
    (reported,), passages = query_reports(Comparison(None, side), metrics, lead, 1, misses)
    explanation = Explanation(
        k=side.run.k,
        query=reported,
        passages=passages,
        stages=stage_views(project.spec, side.run),
        origin={key: str(value) for key, value in query.origin.items() if key != "kind"},
        labeled_by=tuple(sorted({label.labeled_by for label in query.labels if label.labeled_by})),
        lineage=Lineages(past, str(lead)).of(query.id) if past else None,
        advice=advice.concerning(query.id) if advice else (),
        traces=_traces(project, query, show_text=project.config.traces.show_text or not published),
    )
    return shown_only(explanation, text_policy(project, published=published))


def _traces(project: Project, query: Query, *, show_text: bool) -> TraceMatches | None:
    matches = matching_traces(project, [query])[query.id]
    found = TraceMatches(count=matches.count, latest=tuple(map(_view, matches.latest)))
    return (found if show_text else found.without_text()) if matches.count else None


def _view(trace: Trace) -> TraceView:
    return TraceView(
        id=trace.id,
        time=None if trace.time is None else iso_time(trace.time),
        seconds=trace.seconds,
        results=trace.found if trace.hits is None else len(trace.hits),
        hits=tuple(hit.name for hit in (trace.hits or ())[:_TRACE_HITS]),
        failed=trace.error is not None,
        query=trace.query,
        segments=dict(trace.segments),
    )
