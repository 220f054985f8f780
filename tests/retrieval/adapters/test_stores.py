"""What is particular to vector stores: distances, ties, layouts and approximate indexes."""

import numpy as np
import pytest

from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline import Pipeline
from rbot_retrieval.stages import STAGES
from rbot_retrieval.system.workspace import Workspace
from support import stores
from support.pipelines import docs, spec_of
from support.postgres import PASSWORD
from support.stores import DIMENSIONS, MODEL, nearest, search

pytestmark = pytest.mark.slow

NESTED = {"type": "pgvector", "table": "nested", **MODEL}


@pytest.fixture
def database(postgres_url, monkeypatch):
    import psycopg

    monkeypatch.setenv("DATABASE_URL", postgres_url)
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def store(request, tmp_path):
    def settings(kind, metric=None):
        if kind == "pgvector":
            request.getfixturevalue("database")
            return NESTED | {"metric": metric or "cosine"}
        if kind == "qdrant":
            pytest.importorskip("qdrant_client")
            return stores.qdrant_folder(tmp_path, distance=metric or "Cosine", vector="dense")
        pytest.importorskip("chromadb")
        return stores.chroma_folder(tmp_path, metric or "cosine")

    return settings


def error_of(settings, root, query="parking"):
    (result,) = search(settings, root, [query]).results.values()
    return result.error


@pytest.mark.parametrize(
    ("kind", "metric"),
    [
        *(("qdrant", "Euclid"), ("qdrant", "Dot"), ("chroma", "l2"), ("chroma", "ip")),
        *(("pgvector", "l2"), ("pgvector", "dot")),
    ],
)
def test_distances_keep_their_order_and_become_falling_scores(store, tmp_path, kind, metric):
    hits = search(store(kind, metric), tmp_path, ["refund policy"])["refund policy"].hits
    expected = [(chunk["doc"], chunk["start"]) for chunk, _ in nearest("refund policy")[:3]]
    assert [hit[:2] for hit in hits] == expected
    assert hits[0].score > hits[1].score > hits[2].score


@pytest.mark.parametrize("kind", ["qdrant", "chroma", "pgvector"])
class TestEveryStore:
    def test_a_tie_at_the_cutoff_goes_by_document_and_is_noted(self, store, tmp_path, kind):
        result = search(store(kind), tmp_path, ["shared footer"], k=1)["shared footer"]
        assert (docs(result), result.tied) == (["parking.md"], True)

    def test_the_stages_filters_hold_beside_the_querys(self, store, tmp_path, kind):
        query = Query("q", "policy", filters={"year": {"gt": 2023}})
        run = search(store(kind) | {"filters": {"public": True}}, tmp_path, [query])
        assert docs(run["q"]) == ["parking.md"] * 2

    def test_another_model_is_an_error(self, store, tmp_path, kind):
        error = error_of(store(kind) | {"dimensions": 32}, tmp_path)
        assert "32" in error
        assert str(DIMENSIONS) in error

    def test_a_misspelled_collection_is_named(self, store, tmp_path, kind):
        key = "table" if kind == "pgvector" else "collection"
        assert "libary" in error_of(store(kind) | {key: "libary"}, tmp_path)

    def test_a_misspelled_field_is_named_with_those_there_are(self, store, tmp_path, kind):
        error = error_of(store(kind) | {"fields": {"text": "body"}}, tmp_path)
        assert "no result has `body`, which `fields.text` names. It has id" in error


@pytest.mark.parametrize("kind", ["qdrant", "chroma"])
def test_a_missing_folder_is_not_created(store, tmp_path, kind):
    assert "Set the stage's `build`" in error_of(store(kind) | {"path": "absent"}, tmp_path)
    assert not (tmp_path / "absent").exists()


def test_a_qdrant_folder_in_llamaindexs_layout_is_read_while_it_is_open(tmp_path):
    qdrant = pytest.importorskip("qdrant_client")
    schema = pytest.importorskip("llama_index.core.schema")
    from llama_index.core.vector_stores.utils import node_to_metadata_dict

    client = qdrant.QdrantClient(path=str(tmp_path / "qdrant"))
    client.create_collection("c", qdrant.models.VectorParams(size=DIMENSIONS, distance="Cosine"))
    for row, chunk in enumerate(stores.CHUNKS):
        node = schema.TextNode(text=chunk["text"], metadata={"file_path": chunk["doc"]})
        point = qdrant.models.PointStruct(
            id=row, vector=stores.VECTORS[row].tolist(), payload=node_to_metadata_dict(node)
        )
        client.upsert("c", [point])
    fields = {"doc": "file_path", "text": "_node_content.text"}
    settings = {"type": "qdrant", "path": "qdrant", "collection": "c", "fields": fields, **MODEL}
    assert search(settings, tmp_path, ["parking"])["parking"].hits[0][:3] == ("parking.md", 0, 14)
    client.close()


def test_chroma_refuses_a_range_that_it_would_match_with_nothing(store, tmp_path):
    query = Query("q", "policy", filters={"team": {"gt": 3}})
    assert "orders only numbers" in error_of(store("chroma"), tmp_path, query)


def test_hnsw_returns_more_than_its_default_depth_or_names_the_setting(database, tmp_path):
    database.execute(f"CREATE TABLE many (id int, odd bool, embedding vector({DIMENSIONS}))")
    for row, vector in enumerate(np.random.default_rng(0).random((400, DIMENSIONS)).tolist()):
        database.execute("INSERT INTO many VALUES (%s, %s, %s)", [row, row % 2 == 1, str(vector)])
    database.execute("CREATE INDEX ON many USING hnsw (embedding vector_cosine_ops)")
    indexed = {"enable_seqscan": "off"}

    def found(settings, **filters):
        stage = {"type": "pgvector", "table": "many", "settings": indexed | settings, **MODEL}
        run = search(stage, tmp_path, [Query("q", "policy", filters=filters)], k=50, corpus=None)
        return len(docs(run["q"])), " ".join(run.warnings)

    assert found({}) == (50, "")
    count, warning = found({"hnsw.ef_search": 40})
    assert count == 40
    assert "`hnsw.ef_search`" in warning
    count, warning = found({}, odd=True)
    assert count < 50
    assert "`hnsw.iterative_scan`" in warning
    assert found({"hnsw.ef_search": 400}, odd=True) == (50, "")


def test_postgres_is_only_read(database, tmp_path):
    database.execute("CREATE SEQUENCE counter")
    database.execute("CREATE VIEW writing AS SELECT *, nextval('counter') FROM nested")
    assert "read-only transaction" in error_of(NESTED | {"table": "writing"}, tmp_path)


def test_names_in_sql_are_only_names(database, tmp_path):
    database.execute('CREATE VIEW "a ""b"" %s" AS SELECT * FROM nested')
    query = Query("q", "policy", filters={stores.HOSTILE: 1})
    assert docs(search(NESTED | {"table": 'a "b" %s'}, tmp_path, [query])["q"]) == []
    assert "the table has doc, text" in error_of(NESTED | {"table": "flat"}, tmp_path, query)


def test_langchains_tables_are_read_through_a_sqlalchemy_url(
    database, postgres_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", postgres_url.replace("://", "+psycopg://"))
    database.execute(
        "CREATE VIEW langchain_pg_embedding AS SELECT id::varchar, embedding, text AS document, "
        "metadata || jsonb_build_object('source', doc) AS cmetadata FROM nested"
    )
    fields = {"text": "document", "doc": "cmetadata.source", "metadata": "cmetadata"}
    query = Query("q", "trains", filters={"doc": "travel.md", "year": 2024})
    settings = NESTED | {"table": "langchain_pg_embedding", "fields": fields}
    assert docs(search(settings, tmp_path, [query])["q"]) == ["travel.md"] * 2


def test_an_empty_table_is_an_error_and_not_a_row_of_zeros(database, tmp_path):
    database.execute("CREATE VIEW empty AS SELECT * FROM nested WHERE false")
    assert "nothing to search" in error_of(NESTED | {"table": "empty"}, tmp_path)


def test_a_locked_table_times_out(database, tmp_path):
    with database.transaction():
        database.execute("LOCK TABLE nested")
        error = error_of(NESTED | {"timeout": 1, "retries": 0}, tmp_path)
    assert "did not answer within 1 s" in error


def test_a_lost_connection_is_made_again(database, tmp_path):
    spec = spec_of("k = 1", store=STAGES["pgvector"](**NESTED))
    with Pipeline(spec, Workspace(tmp_path), None, list) as pipeline:
        pipeline.run([Query("q", "parking")])
        ended = database.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = 'rbot'"
        )
        assert (True,) in ended.fetchall()
        assert docs(pipeline.run([Query("q", "parking")])["q"]) == ["parking.md"]


@pytest.mark.parametrize("password", ["wrong-password", "wrong %zz pass", "a@wrong", "wrong/a"])
def test_a_bad_password_is_not_repeated(postgres_url, tmp_path, monkeypatch, password):
    monkeypatch.setenv("DATABASE_URL", postgres_url.replace(PASSWORD, password))
    error = error_of(NESTED | {"retries": 0}, tmp_path)
    assert "authentication failed" in error or "not a PostgreSQL connection string" in error
    assert "wrong" not in error
