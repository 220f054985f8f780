"""Running a stage graph, written as in the config, on a few documents."""

import tomllib
from textwrap import dedent

from rbot_retrieval.chunking import CHUNKERS
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline import Pipeline, PipelineSpec
from rbot_retrieval.stages import STAGES
from rbot_retrieval.system.workspace import Workspace


def corpus_of(**texts):
    return Corpus(Document(doc, text) for doc, text in texts.items())


FRUIT = corpus_of(a="apples are red", b="bananas are yellow", c="cherries are red and small")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(dedent(text), "utf-8")


def spec_of(config, **stages):
    table = tomllib.loads(config)
    chunker = table.get("chunker")
    stages |= {name: STAGES[each["type"]](**each) for name, each in table.get("stages", {}).items()}
    return PipelineSpec(
        table.get("k", 10), chunker and CHUNKERS[chunker["type"]](**chunker), stages
    )


def run_pipeline(config, where, queries=("red",), corpus=FRUIT, **stages):
    """The run. `where` is a folder or a workspace, and a query given as text is its own id."""
    spec = spec_of(config, **stages)
    workspace = where if isinstance(where, Workspace) else Workspace(where)

    def chunks():
        return spec.chunker.cut(corpus, workspace) if spec.chunker else Chunks.whole(corpus)

    with Pipeline(spec, workspace, corpus, chunks) as pipeline:
        return pipeline.run([Query(q, q) if isinstance(q, str) else q for q in queries])


def docs(result):
    assert result.error is None, result.error
    return [hit.name for hit in result.hits]
