"""Replaces the table `example_chunks` with the paragraphs of docs/."""

import os
from pathlib import Path

import psycopg
from embedding import embed

with psycopg.connect(os.environ["DATABASE_URL"]) as database:
    database.execute("CREATE EXTENSION IF NOT EXISTS vector")
    database.execute("DROP TABLE IF EXISTS example_chunks")
    database.execute("CREATE TABLE example_chunks (path text, body text, embedding vector(512))")
    for path in sorted(Path("docs").glob("*.md")):
        for paragraph in path.read_text(encoding="utf-8").strip().split("\n\n")[1:]:
            body = paragraph[:500]
            database.execute(
                "INSERT INTO example_chunks VALUES (%s, %s, %s)",
                [path.name, body, str(embed(body))],
            )
    database.execute("CREATE INDEX ON example_chunks USING hnsw (embedding vector_cosine_ops)")
