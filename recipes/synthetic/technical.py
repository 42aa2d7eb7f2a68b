"""Configuration files and logs."""

from recipes.synthetic import grammar
from recipes.synthetic.document import Document

# Templates for a section, for one setting, and the separators between settings and sections.
_SYNTAXES = {
    "ini": ("[{section}]\n{body}", "{key} = {value}", "\n", "\n\n"),
    "toml": ("[{section}]\n{body}", "{key} = {quoted}", "\n", "\n\n"),
    "yaml": ("{section}:\n{body}", "  {key}: {value}", "\n", "\n"),
    "json": ('  "{section}": {{\n{body}\n  }}', '    "{key}": {quoted}', ",\n", ",\n"),
    "properties": ("# {section}\n{body}", "{section}.{key}={value}", "\n", "\n"),
    "environment": ("{body}", "{variable}={value}", "\n", "\n"),
}


def write_configuration(document: Document) -> str:
    """Returns a configuration file whose sections share some keys."""
    values, rng = document.values, document.values.rng
    phrases = grammar.load_phrases()
    *sections, absent_section = rng.sample(
        grammar.expand_pattern(phrases["services"]), rng.randint(2, 5)
    )
    settings = grammar.expand_pattern(phrases["settings"])
    # One key per value type, because keys of one type are often synonyms.
    keys = dict(setting.split("=")[::-1] for setting in rng.sample(settings, 12))
    if "host" in keys:
        keys.pop("ip", None)
        keys.pop("url", None)
    chosen = {s: rng.sample(list(keys), min(len(keys), rng.randint(3, 5))) for s in sections}
    syntax = rng.choice(list(_SYNTAXES))
    section_template, template, separator, section_separator = _SYNTAXES[syntax]

    def write_question(section: str, key: str) -> str:
        return values.sample_text(
            f"What is the {section} {key}|{section} {key}|What is the {key} [of|for] the {section}"
            f"|What is {key} set to [in|for] {section}|Which {key} is configured for {section}"
        )

    blocks = []
    for section, value_types in chosen.items():
        lines = []
        for value_type in value_types:
            key = keys[value_type]
            questions = [write_question(section, key)]
            if sum(value_type in other for other in chosen.values()) == 1:
                questions.append(values.sample_phrase("label_question", label=key))
            fact = document.add_fact(value_type, questions)
            is_literal = fact.value.isdigit() or fact.value in ("true", "false")
            lines.append(
                template.format(
                    section=section,
                    key=key.replace(" ", "_"),
                    variable=f"{section} {key}".replace(" ", "_").upper(),
                    value=fact.marked_value,
                    quoted=fact.marked_value if is_literal else f'"{fact.marked_value}"',
                )
            )
        blocks.append(section_template.format(section=section, body=separator.join(lines)))
        document.absent_questions += [
            [write_question(section, key)] for t, key in keys.items() if t not in value_types
        ]
    if absent_section != "server" and "server" not in sections:
        key = keys[chosen[sections[0]][0]]
        document.absent_questions.append([write_question(absent_section, key)])
    text = section_separator.join(blocks)
    return f"{{\n{text}\n}}" if syntax == "json" else text


def write_log(document: Document) -> str:
    """Returns log lines with questions about their values and timestamps."""
    values, rng = document.values, document.values.rng
    events = rng.sample(grammar.read_rows("events.txt"), 11)
    line_count = rng.randint(3, 8)
    date = f"20{rng.randint(15, 30)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    timestamp_template = rng.choice([f"{date} ~", f"{date}T~Z", "~"])
    template = rng.choice(["{0} {1} {3}", "[{0}] {1}: {3}", "{0} [{1}] {2}: {3}", "{0} {2} - {3}"])
    seconds = rng.randrange(80000)
    lines = []
    for level, value_type, messages, questions, time_questions in events[:line_count]:
        seconds += rng.randint(1, 400)
        time = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        timestamp = document.add_fact(
            "timestamp", [values.sample_text(time_questions)], timestamp_template.replace("~", time)
        )
        fact = document.add_fact(value_type, [values.sample_text(questions)])
        message = values.sample_text(messages).replace("~", fact.marked_value)
        service = values.sample_phrase("services")
        lines.append(template.format(timestamp.marked_value, level, service, message))
    for *_, questions, time_questions in events[line_count:]:
        document.absent_questions.append([values.sample_text(f"{questions}|{time_questions}")])
    return "\n".join(lines)
