"""Tables with questions about a row and a column."""

from recipes.synthetic import fields, grammar, layouts
from recipes.synthetic.document import Document


def write_table(document: Document, line_items: bool = False) -> str:
    """Returns a table on a random subject, or the line items of a bill."""
    values, rng = document.values, document.values.rng
    schemas = grammar.read_rows("tables.txt")
    key_labels, key_type, specification = schemas[0] if line_items else rng.choice(schemas[1:])
    columns = [column.split("=") for column in specification.split(", ")]
    if not line_items:
        rng.shuffle(columns)
        if values.draw_boolean(0.2):
            columns = [
                [f.labels[0], f.value_type, ""] for f in fields.sample_open_fields(values, 5)
            ]
    present = rng.sample(columns, min(len(columns), rng.randint(2, 4)))
    present.sort(key=columns.index)
    keys: list[str] = []
    key_count = rng.randint(3, 5 if line_items else 8)
    while len(keys) < key_count:
        key = values.sample_value(key_type)
        if not any(key.lower() in k.lower() or k.lower() in key.lower() for k in keys):
            keys.append(key)
    absent_key = keys.pop()

    def write_questions(key: str, column: list[str]) -> list[str]:
        question = values.sample_phrase("cell_question", label=values.sample_text(column[0]))
        phrasings = [question, values.sample_text(column[2])]
        return [phrasing.replace("~", key) for phrasing in phrasings if phrasing]

    key_label = values.sample_text(key_labels)
    labels = [values.sample_text(column[0]) for column in present]
    cells = [[document.add_fact(c[1], write_questions(key, c)) for c in present] for key in keys]
    rows = []
    for key, row in zip(keys, cells, strict=True):
        index = rng.randrange(len(present))
        value = row[index].value
        is_unique = sum(other[index].value == value for other in cells) == 1
        subject = "Who" if key_type == "person" else f"Which {'item' if line_items else key_label}"
        questions = [f"{subject} has {labels[index]} {value}"] if is_unique else []
        key_fact = document.add_fact(key_type, questions, key)
        rows.append([fact.marked_value for fact in (key_fact, *row)])
    for column in rng.sample(present, 1 if line_items else min(2, len(present))):
        document.absent_questions.append(write_questions(absent_key, column))
    if not line_items:
        document.absent_questions += [
            write_questions(rng.choice(keys), c) for c in columns if c not in present
        ]
    return layouts.render_table(values, [key_label, *labels], rows)
