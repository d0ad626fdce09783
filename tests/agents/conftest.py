import pytest


@pytest.fixture
def cli(caller, model):
    """A caller whose `claude` and `codex` are the real programs, talking to `model`."""
    caller.use_environment(model.environment(caller.home))
    return caller


@pytest.fixture(params=["claude", "codex"])
def vendor(request):
    return request.param
