import shutil

import pytest

from support.repository import Repository
from support.retrievers import write_project


@pytest.fixture(scope="session")
def handbook_template(tmp_path_factory):
    return Repository.handbook(tmp_path_factory.mktemp("handbook")).root


@pytest.fixture
def handbook(handbook_template, tmp_path):
    """The bundled example with its lock on main, and a branch for the change."""
    shutil.copytree(handbook_template, tmp_path / "handbook")
    repository = Repository(tmp_path / "handbook", git=False)
    repository.git("checkout", "-q", "-b", "change")
    return repository


@pytest.fixture
def app(tmp_path):
    """Makes a repository whose retriever is user code."""

    def make(*, lock=True, **options):
        repository = write_project(Repository(tmp_path / "app"), **options)
        repository.baseline() if lock else repository.commit()
        return repository

    return make
