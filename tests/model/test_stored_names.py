"""Renaming a class or a field in the source must not change what a model file calls it."""

import json
from pathlib import Path

import mato.model.model
import mato.model.unsupervised.stored  # noqa: F401
from mato.core.frozen import Frozen

RELEASED = json.loads((Path(__file__).parent / "format_1/fields.json").read_text())


def stored_classes(base=Frozen):
    own = [each for each in base.__subclasses__() if each.__module__.startswith("mato.")]
    return {each for child in own for each in (child, *stored_classes(child))}


def test_each_stored_class_has_a_tag_of_its_own():
    tags = [each.__struct_config__.tag for each in stored_classes()]
    assert None not in tags
    assert len(tags) == len(set(tags))


def test_released_tags_and_fields_keep_their_names():
    fields = {c.__struct_config__.tag: c.__struct_encode_fields__ for c in stored_classes()}
    for tag, names in RELEASED.items():
        assert set(names.split()) <= set(fields[tag]), tag
