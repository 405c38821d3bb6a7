"""The engine that a policy names. A server's driver is imported only then."""

from __future__ import annotations

from dither.engines.base import Engine
from dither.engines.duck.engine import DuckDB
from dither.engines.duck.session import Watch
from dither.policy.model import EngineSettings


def engine_for(settings: EngineSettings, watch: Watch | None = None) -> Engine:
    if settings.kind == "postgres":
        from dither.engines.postgres.engine import Postgres

        return Postgres(settings)
    return DuckDB(memory_gb=settings.memory_gb, watch=watch)
