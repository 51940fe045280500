import pytest

from jtree.inference.exact.part_planning import PartPlanner


@pytest.fixture
def compilations(monkeypatch):
    """A list that gets, for each compilation of a large row or a part, whether it searched and its statistics."""
    compilations, run = [], PartPlanner.run

    def run_and_record(*arguments, **options):
        result, statistics = run(*arguments, **options)
        compilations.append((options.get("order") is None, statistics))
        return result, statistics

    monkeypatch.setattr(PartPlanner, "run", run_and_record)
    return compilations
