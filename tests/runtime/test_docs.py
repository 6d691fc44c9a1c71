import re

import pytest

from tests.support.runtime_models import classifier
from tests.support.tools import ROOT


@pytest.mark.parametrize(("page", "last_name"), [("predictor", "table"), ("plugins", "result")])
def test_the_page_s_examples_run_in_order(page, last_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.lite").write_bytes(classifier())
    text, names = (ROOT / "docs" / f"{page}.md").read_text(), {}
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert last_name in names
