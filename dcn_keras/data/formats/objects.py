"""In-memory sources: iterables, mappings, pandas frames and tf.data datasets."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dcn_keras.data.formats.nested import flatten_rows
from dcn_keras.data.records import Record
from dcn_keras.data.schema import Row, Schema
from dcn_keras.errors import InputError


def read_rows(source: Any, schema: Schema) -> Iterator[Row | Record]:
    """Yields the questions of `source`. A `Record` is passed through."""
    if hasattr(source, "itertuples"):
        names = tuple(source.columns)
        for index, values in enumerate(source.itertuples(index=False, name=None)):
            yield schema.select_fields(f"record {index}", names, values)
        return
    if hasattr(source, "element_spec"):
        is_batched = _is_batched(source.element_spec, schema)
        source = (source.unbatch() if is_batched else source).as_numpy_iterator()
    elif isinstance(source, Mapping | Record):
        source = [source]
    elif not isinstance(source, Iterable):
        raise InputError(
            f"The data must be a path or an iterable of records; received {type(source).__name__}."
        )
    for index, item in enumerate(source):
        match item:
            case Record():
                yield item
            case [str() | bytes() as question, context]:
                yield Row(f"record {index}", {"question": question, "context": context})
            case _:
                yield from flatten_rows(item, f"record {index}", schema)


def _is_batched(element_spec: Any, schema: Schema) -> bool:
    if not isinstance(element_spec, Mapping):
        return False
    question_spec = schema.select_items("The dataset", element_spec).fields.get("question")
    return question_spec is not None and bool(question_spec.shape.rank)
