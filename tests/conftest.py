from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("live.hot", "live.installation", "live.topics")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers go to one worker."""
    for item in items:
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        is_shared = folder in ("infra", "channels") or "nightrun" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group(folder if is_shared else f"{folder}.{item.path.stem}"))
