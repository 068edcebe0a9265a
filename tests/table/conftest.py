import pytest

from mato.table.options import ReadOptions
from mato.table.reading import read


@pytest.fixture
def table_of(tmp_path):
    """Save text or bytes as a file, and read it."""

    def table_of(content, encoding_on_disk="utf-8", expect=(), name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode(encoding_on_disk) if isinstance(content, str) else content)
        return read(path, ReadOptions(**options), expect)

    return table_of


@pytest.fixture
def column_of(table_of):
    """A text file whose column `x` holds these cells."""

    def column_of(cells, name="x", separator="\t", **options):
        rows = "".join(f"k{separator}{cell}\n" for cell in cells)
        return table_of(f"key{separator}{name}\n{rows}", header_row=1, **options)

    return column_of
