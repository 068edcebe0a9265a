"""Fuzz the header finder: a mangled file either reads or gets a MatoError."""

import contextlib
import gzip
import tempfile
from pathlib import Path

from campaign import main

from mato.core.errors import MatoError
from mato.table.options import ReadOptions
from mato.table.reading import read

CELLS = [
    *["", "", " ", "id", "name", "y", "年齢", "合計", "Total", "小計", "※注", "Note: x", "# c"],
    *["1", "2", "0012", "2020", "2021", "1,5", "-3.25", "²", "1e999", "2021/4/1", "NA", "kg"],
    *['"', '""', '"a,b"', '"a\nb"', '5" disk', "a b c", "^a.*$", "*", "column_1", "sep=;", "\x1f"],
]
JUNK = [b'"', b",", b";", b"\t", b"\n", b"\r", b"\r\n", b"\0", b"\xef\xbb\xbf", b"\xff", b"{", b" "]
JSON = ['[{"a":1,"b":{"c":[2]}},{"a":"x"}]', '{"a":[1,2],"b":[3,4]}', '{"a":1}\n{"b":2.5}\n', "{}"]


def mangled(random):
    width, separator = random.randint(1, 6), random.choice(",,,;\t| ")
    pools = [random.sample(CELLS, random.randint(1, 4)) for _ in range(width)]
    lines = []
    for _ in range(random.choice([0, 1, 2, 3, 5, 12, 40, 260])):
        odd = random.random() < (0.05 if len(lines) > 3 else 0.6)
        cells = random.choices(CELLS, k=random.randint(0, width + 1))
        lines.append(separator.join(cells if odd else map(random.choice, pools)))
    text = random.choice(["\n", "\n", "\r\n", "\r"]).join(lines) + random.choice(["", "\n"])
    text = random.choice(JSON) if random.random() < 0.05 else text
    content = text.encode(random.choice(["utf-8", "utf-8-sig", "cp932", "utf-16"]), "replace")
    content = gzip.compress(content) if random.random() < 0.03 else content
    for _ in range(random.choice([0, 0, 1, 4])):
        at = random.randint(0, len(content))
        content = content[:at] + random.choice(JUNK) + content[at + random.randint(0, 3) :]
    return content


def case(random):
    options = ReadOptions(
        header_row=random.choice([None] * 8 + [1, 2, 5]),
        no_header=random.random() < 0.1,
        separator=random.choice([None] * 12 + [",", "space", "、", "^", "]"]),
    )
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(MatoError):
        path = Path(folder, random.choice(["t.csv"] * 9 + ["t.dat"]))
        path.write_bytes(mangled(random))
        table = read(path, options, random.sample(CELLS, random.choice([0, 0, 1, 3])))
        assert len(table) == len(table.row_numbers if table.separator else table.cells) > 0
        for name in table.cells.columns:
            assert table.find(name) == name


if __name__ == "__main__":
    main(case, __doc__)
