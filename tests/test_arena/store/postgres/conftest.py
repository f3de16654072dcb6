import pytest


@pytest.fixture(autouse=True)
def _only_with_a_server(postgres_url):
    """Everything here skips without one."""
