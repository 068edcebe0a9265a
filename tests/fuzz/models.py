"""Damage the stored models at random. Each must be refused, or else score without a fault."""

import contextlib
import io
import json
import logging
import tempfile
import warnings
import zipfile
from pathlib import Path

from campaign import main

import mato

FOLDER = Path(__file__).parents[1] / "model/format_1"
ODD_VALUES = [None, -1, 0, 1, 2, 7, 2**31, 10**18, -0.5, 1e308, "", "x", "text", [], [0], {}, True]


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damage_document(random, document):
    spots = list(places(document))
    parent, key = random.choice(spots)
    value, luck = parent[key], random.random()
    if luck < 0.15:
        del parent[key]
    elif luck < 0.55 and isinstance(value, int):
        parent[key] = value + random.choice([-8, -1, 1, 8, value])
    elif luck < 0.7:
        alike = [node[at] for node, at in spots if at == key]
        parent[key] = json.loads(json.dumps(random.choice(alike)))
    else:
        parent[key] = random.choice(ODD_VALUES)


def damaged(random, path):
    with zipfile.ZipFile(path) as stored:
        document = json.loads(stored.read("model.json"))
        arrays = bytearray(stored.read("arrays.bin"))
    if random.random() < 0.6:
        damage_document(random, document)
    else:
        for _ in range(random.choice([1, 1, 3, 10])):
            arrays[random.randrange(len(arrays))] = random.choice(
                [0, 1, 127, 128, 255, random.randrange(256)]
            )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as copy:
        copy.writestr("model.json", json.dumps(document))
        copy.writestr("arrays.bin", bytes(arrays))
    content = bytearray(packed.getvalue())
    if random.random() < 0.1:  # the archive's own headers are at its ends
        content[random.randint(-160, 60)] = random.randrange(256)
    return content


def case(random):
    warnings.simplefilter("ignore", RuntimeWarning)  # a damaged weight may overflow
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(mato.MatoError):
        path = Path(folder, "m.mato")
        path.write_bytes(damaged(random, random.choice(sorted(FOLDER.glob("*.mato")))))
        model = mato.load(path)
        model.predict(FOLDER / "rows.csv", reasons=isinstance(model, mato.Model))
        json.dumps(mato.inspect(model))
        if random.random() < 0.3:
            model.report()
        if random.random() < 0.2:
            model.evaluate(FOLDER / "rows.csv")


if __name__ == "__main__":
    logging.disable()
    main(case, __doc__)
