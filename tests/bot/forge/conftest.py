import shutil

import pytest

from support.repository import HANDBOOK, Repository


@pytest.fixture
def handbook(tmp_path):
    """The bundled example outside git, with a few queries of each shape."""
    shutil.copytree(HANDBOOK, tmp_path / "project")
    project = Repository(tmp_path / "project", git=False)
    settings = '\n[report]\ntext = "show"\n\n[forge]\nsize = 12\n'
    project.write("rbot.toml", project.read("rbot.toml") + settings)
    return project
