import pytest

from examples import semantic_search


@pytest.mark.zoo
def test_demo_ranks_the_sentences_on_plants_first(capsys):
    semantic_search.main()
    lines = capsys.readouterr().out.splitlines()
    assert {line.split()[1] for line in lines[2:4]} == {"Water", "Most"}
    assert [line.split()[0] for line in lines[-3:]] == ["file", "load", "run"]
