from tests.service.harness import fleet, service  # noqa: F401


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time that they were made, and all workers must name their tests alike."""
    return argname if isinstance(val, bytes) else None
