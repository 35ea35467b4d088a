import pytest

from upgrade import release


@pytest.fixture(scope="session")
def released_python(tmp_path_factory):
    return release.install(tmp_path_factory.mktemp("release"))
