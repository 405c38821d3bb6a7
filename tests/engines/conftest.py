import itertools
import os
from dataclasses import replace

import pytest
import servers

from dither.budget.ledger import Ledger
from dither.engines.choice import engine_for
from dither.policy.model import EngineSettings, ServerTable
from dither.runner.database import Database


@pytest.fixture(scope="session")
def postgres():
    """The superuser's URL. The reader's is in the variable READER."""
    with servers.postgres() as (admin, reader):
        os.environ["READER"] = reader
        yield admin


class Site:
    """A server, and a way to put tables on it."""

    def __init__(self, admin):
        self._admin, self._numbers = admin, itertools.count()
        self.settings = EngineSettings("postgres", url_env="READER")
        self.engine = engine_for(self.settings)

    def put(self, rows):
        servers.load(self._admin, name := f"t{next(self._numbers)}", rows)
        return ServerTable(name)

    def twin(self, db):
        """The same policy and rows as a database on frames has, on this server."""
        runner = db._runner
        policy = runner.policy.changed(lambda table: replace(table, source=self.put(runner.engine._frames[table.name])))
        return Database(replace(policy, engine=self.settings), Ledger.create(None, policy.budget), self.engine)


@pytest.fixture(scope="session")
def site(postgres):
    return Site(postgres)
