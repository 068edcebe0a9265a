import subprocess
import sys

import pytest

from mato.core.errors import MatoError
from mato.table.atomic import check_destination


def test_a_name_that_is_too_long_is_refused_at_once(tmp_path):
    with pytest.raises(MatoError, match="Cannot write"):
        check_destination(tmp_path / ("r" * 300 + ".html"))
    check_destination(tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be caught there")
def test_sigterm_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "out").write_text("old")
    code = (
        "import signal; from mato.table.atomic import atomic\n"
        "with atomic('out') as new: new.write_text('new'); signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 143
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
