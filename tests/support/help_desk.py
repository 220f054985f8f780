"""A tiny project that passes as it is, and fails when its chunks are cut small."""

import json

TOPICS = ("billing", "parking", "travel", "laptop", "payroll", "security", "holiday", "library")


def answer(topic):
    return f"The {topic} desk answers every written request within {len(topic)} working days."


def config(size=400, more=""):
    return (
        'corpus = "docs"\nqueries = "queries.jsonl"\nk = 1\n\n'
        f'[chunker]\ntype = "recursive"\nsize = {size}\n{more}'
    )


def reworded(topic, folder=""):
    """An edit that moves a hit and harms nothing."""
    return {f"{folder}docs/{topic}.md": f"# About {topic}\n\n{answer(topic)}\n"}


def harmful(folder=""):
    return {f"{folder}rbot.toml": config(size=20)}


def project(folder=""):
    queries = (
        {"id": t, "text": f"{t} desk", "labels": [{"doc": f"{t}.md", "quote": answer(t)}]}
        for t in TOPICS
    )
    return {
        f"{folder}rbot.toml": config(),
        f"{folder}queries.jsonl": "".join(f"{json.dumps(query)}\n" for query in queries),
        **{f"{folder}docs/{topic}.md": f"# {topic}\n\n{answer(topic)}\n" for topic in TOPICS},
    }
