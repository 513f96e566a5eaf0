import pytest


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test may reach a data set's real host."""
    monkeypatch.setenv("SCAT_OFFLINE", "1")
