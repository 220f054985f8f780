"""The `pgvector` stage."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rbot_retrieval.formats.fields import listing
from rbot_retrieval.model.filters import Condition
from rbot_retrieval.pipeline.parts import Traits
from rbot_retrieval.pipeline.stage import StageContext
from rbot_retrieval.stages.adapters.records import Record
from rbot_retrieval.stages.adapters.remote import Backend
from rbot_retrieval.stages.adapters.store import Store, StoreSpec
from rbot_retrieval.stages.dense.search import Metric
from rbot_retrieval.system.errors import missing_extra
from rbot_retrieval.system.web import Secrets, ServiceError
from rbot_retrieval.system.workspace import Workspace

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg.sql import Composable, Composed

_OPERATORS = {"cosine": "<=>", "dot": "<#>", "l2": "<->"}
_VECTOR_TYPES = ("vector", "halfvec")
_UNREAD_TYPES = (*_VECTOR_TYPES, "sparsevec", "tsvector", "bytea")
_DEFAULT_EF_SEARCH, _MAX_EF_SEARCH = 40, 1000
_NO_ADDRESS = (
    "`url` is not a PostgreSQL connection string. In a password, write @ as %40, / as %2F and % "
    "as %25"
)
_SHORT = (
    "got fewer rows from its index than it asked for, though more match. In `settings`, raise "
    "`hnsw.ef_search` or `ivfflat.probes`, or set `hnsw.iterative_scan`"
)


class Pgvector(StoreSpec):
    """Vector search in a PostgreSQL table, in read-only transactions."""

    TRAITS = Traits(matching="dense", extra="pgvector")

    url: str = "${DATABASE_URL}"
    """The connection string. `${NAME}` is read from the environment."""
    table: str
    """The table or view, as `name` or `schema.name`."""
    column: str | None = None
    """The column of vectors, where the table has several."""
    metric: Metric = "cosine"
    """How vectors are compared. An index is only used for the metric that it was built for."""
    settings: dict[str, str | int | float] = {}
    """Server settings for each search, such as `"hnsw.ef_search"` or `"ivfflat.probes"`."""

    def connect(self, context: StageContext, secrets: Secrets) -> Backend:
        return _Postgres(self, secrets).opened(context.workspace)


class _Postgres(Store):
    NAME = "PostgreSQL"

    def __init__(self, spec: Pgvector, secrets: Secrets) -> None:
        super().__init__(spec, secrets)
        self._spec = spec
        self._idle: list[Connection[Any]] = []

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _open(self, workspace: Workspace) -> None:
        try:
            from psycopg import ProgrammingError, conninfo, sql
        except ImportError:
            raise missing_extra("pgvector", "A `pgvector` stage") from None
        # SQLAlchemy's spelling is what many applications have in the variable.
        scheme, mark, rest = self._secrets.expand(self._spec.url).partition("://")
        self._url = f"{scheme.partition('+')[0] if mark else scheme}{mark}{rest}"
        try:
            parts = conninfo.conninfo_to_dict(self._url)
        except ProgrammingError:  # Its message quotes parts of the string.
            raise ServiceError(_NO_ADDRESS) from None
        # libpq would take part of such a password for the host or port, and repeat it in errors.
        if mark and any("@" in str(parts.get(key, "")) for key in ("host", "port", "dbname")):
            raise ServiceError(_NO_ADDRESS)
        self._secrets.hide(str(parts.get("password") or ""), "password")
        self._table = sql.Identifier(*self._spec.table.split(".", 1))
        described = sql.SQL(
            "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute "
            "WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        ).format(sql.Literal(self._table.as_string()))
        types = self._call(lambda: self._rows(described))
        self._columns = {name: kind.rpartition(".")[2] for name, kind in types}
        vectors = [name for name, kind in self._columns.items() if kind in _VECTOR_TYPES]
        column = self._spec.column or (vectors[0] if len(vectors) == 1 else None)
        if column is None or column not in vectors:
            raise ServiceError(
                f"`column` must name a column of vectors, and `{self._spec.table}` has "
                f"{listing(vectors) if vectors else 'none'}"
            )
        self._column = sql.Identifier(column)
        self._read = [name for name, kind in self._columns.items() if kind not in _UNREAD_TYPES]

    def _sample(self) -> Record | None:
        from psycopg import sql

        statement = sql.SQL("SELECT {} FROM {} LIMIT 1").format(self._selected(), self._source(()))
        return next((self._record(row) for row in self._rows(statement)), None)

    def _search(
        self, vector: list[float], conditions: Sequence[Condition], limit: int
    ) -> Sequence[Record]:
        from psycopg import sql

        metric = self._spec.metric
        distance = sql.SQL("{} {} {}").format(
            self._column, sql.SQL(_OPERATORS[metric]), sql.Literal(json.dumps(vector))
        )
        statement = sql.SQL("SELECT {}, {} FROM {} ORDER BY 1 LIMIT {}").format(
            distance, self._selected(), self._source(conditions), sql.Literal(limit)
        )
        # An HNSW scan ends after `ef_search` rows, whatever the limit.
        depth = sql.SQL(
            "SELECT set_config('hnsw.ef_search', greatest({}, coalesce(nullif("
            "current_setting('hnsw.ef_search', true), '')::int, {}))::text, true)"
        ).format(sql.Literal(min(limit, _MAX_EF_SEARCH)), sql.Literal(_DEFAULT_EF_SEARCH))
        best = 1 if metric == "cosine" else 0
        return [
            {**self._record(row), "score": best - away}
            for away, *row in self._rows(statement, depth)
            if not math.isnan(away)  # A vector of zeros has no cosine distance.
        ]

    def _shortfall(self, conditions: Sequence[Condition], found: int) -> str | None:
        from psycopg import sql

        statement = sql.SQL("SELECT 1 FROM {} OFFSET {} LIMIT 1")
        more = self._rows(statement.format(self._source(conditions), sql.Literal(found)))
        return _SHORT if more else None

    def _selected(self) -> Composable:
        """Values come as JSON, so that a UUID or a date reads as it does from any other store."""
        from psycopg import sql

        values = [sql.SQL("to_json({})").format(sql.Identifier(name)) for name in self._read]
        return sql.SQL(", ").join(values or [sql.Composed([sql.NULL])])

    def _record(self, row: Sequence[Any]) -> Record:
        return dict(zip(self._read, row, strict=False))

    def _source(self, conditions: Sequence[Condition]) -> Composable:
        from psycopg import sql

        from rbot_retrieval.stages.adapters.sql import where

        tests: list[Composable] = [sql.SQL("{} IS NOT NULL").format(self._column)]
        for condition in conditions:
            field = condition.field
            own = field != "doc" and field.partition(".")[0] in self._columns
            tests.append(where(condition, field if own else self._path_of(field), self._columns))
        return sql.SQL("{} WHERE {}").format(self._table, sql.SQL(" AND ").join(tests))

    def _rows(self, statement: Composed, before: Composed | None = None) -> list[Any]:
        """The statement's rows, from a transaction of its own, so that a pooler may be used."""
        connection = self._connection()
        spec = self._spec
        settings: Mapping[str, object] = {
            "statement_timeout": math.ceil(spec.timeout * 1000),
            "TimeZone": "UTC",
            **spec.settings,
        }
        try:
            if before is not None:
                connection.execute(before)
            connection.execute(
                "SELECT set_config(key, value, true) FROM json_each_text(%s)",
                [json.dumps(settings)],
            )
            rows = connection.execute(statement).fetchall()
            connection.rollback()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        return rows

    def _connection(self) -> Connection[Any]:
        import psycopg

        with suppress(IndexError):
            return self._idle.pop()
        connection = psycopg.connect(
            self._url,
            connect_timeout=math.ceil(self._spec.timeout),
            client_encoding="UTF8",
            fallback_application_name="rbot",
            prepare_threshold=None,
        )
        connection.read_only = True
        return connection

    def _error(self, error: Exception) -> ServiceError:
        import psycopg

        if isinstance(error, psycopg.errors.QueryCanceled):
            message = f"{self.NAME} did not answer within {self._spec.timeout:g} s"
            return ServiceError(message, transient=True)
        # The full message would quote the statement, with its vector.
        primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
        transient = isinstance(error, psycopg.OperationalError)
        return self._service_error(Exception(primary) if primary else error, transient=transient)
