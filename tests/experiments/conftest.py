import pytest

from jaxsim.experiments import chunks


@pytest.fixture
def chunk_sizes(monkeypatch):
    """How many trials each chunk has run so far."""
    sizes, run = [], chunks.run

    def counted(*arguments):
        results = run(*arguments)
        sizes.append(len(next(iter(results.values()))))
        return results

    monkeypatch.setattr(chunks, "run", counted)
    return sizes
