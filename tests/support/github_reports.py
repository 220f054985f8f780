"""Small reports to publish, where no pipeline needs to run."""

LOCK = '{"lock":1}\n\n{"k":10}\n'
CONFIG = "".join(f"# line {number}\n" for number in range(1, 21))
GATE = {"rule": "recall@10:-0.02", "verdict": "fail", "reason": "It fell.", "title": "Got worse"}
PASSING = {
    "schema": 1,
    "verdict": "pass",
    "rbot": "0.1.0",
    "project": {"name": "docs"},
    "base": {"source": "lock", "k": 10},
    "head": {"source": "run", "k": 10},
    "changed": True,
    "lock": {"path": "retrieval.lock", "state": "stale"},
}
FAILING = {**PASSING, "verdict": "fail", "gates": [GATE]}
QUIET = {**PASSING, "changed": False, "lock": None}


def in_folder(report, folder):
    return {**report, "project": {"name": folder, "folder": folder}}


def head(trigger):
    return trigger.payload["pull_request"]["head"]["sha"]
