"""The image is not built in CI, so a moved module could break it unnoticed."""

import re
from pathlib import Path

import pytest

INFRA = Path(__file__).parents[2] / "infra"


@pytest.mark.parametrize("name", ["Dockerfile", "install-packages.sh"])
def test_what_a_script_imports_exists(name):
    imports = re.findall(r"from nightrun[\w.]* import \w+", (INFRA / name).read_text())
    assert imports
    exec("\n".join(imports), {})
