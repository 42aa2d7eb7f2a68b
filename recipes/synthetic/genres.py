"""Forms, messages, prose and chat transcripts that state the fields of a document kind."""

import re

from recipes.synthetic import fields, grammar, layouts, parties, tables
from recipes.synthetic.document import Document
from recipes.synthetic.fields import Field, Kind
from recipes.synthetic.parties import Party

_SHORT_LABELS = {
    "phone": "Tel[:|.|]|Phone[:|]|T:|Mobile:|Direct:|Ph:|Cell:",
    "fax": "Fax[:|]",
    "email": "Email:|E-mail:|E:|",
    "website": "Web:|",
}


def write_record(document: Document) -> str:
    """Returns a document of a random kind in one of that kind's genres."""
    values, rng = document.values, document.values.rng
    kind = rng.choice(fields.load_kinds())
    genre = rng.choice(kind.genres)
    candidates = kind.fields
    if genre == "items":
        candidates = [f for f in candidates if f.labels[0] not in ("product", "quantity")]
    count = rng.randint(3, len(candidates) if genre == "form" else min(8, len(candidates)))
    present = rng.sample(candidates, count)
    if values.draw_boolean(0.6):
        present.sort(key=candidates.index)
    absent = fields.find_absent_fields(kind, present)
    if genre == "items":
        # The line items imply the totals.
        absent = [f for f in absent if f.group != "total" and f.labels[0] != "subtotal"]
    if values.draw_boolean(0.2):
        for field in fields.sample_open_fields(values, 2):
            # "Hour weight" beside "weight" would make a question about the weight ambiguous.
            head = field.labels[0].split()[-1]
            if not any(head in other.nouns for other in kind.fields):
                present.insert(rng.randint(0, len(present)), field)
    omitted = absent.pop(rng.randrange(len(absent))) if absent and rng.random() < 0.15 else None
    write_genre = {"message": _write_message, "chat": _write_chat, "prose": _write_prose}
    if genre in write_genre:
        text = write_genre[genre](document, kind, present, omitted)
    else:
        text = _write_form(document, kind, present, omitted, line_items=genre == "items")
    fields.add_absent_fields(document, absent, kind, text)
    if omitted:
        document.absent_questions.append(fields.write_questions(values, omitted))
    return text


def write_open_record(document: Document) -> str:
    """Returns a form or a paragraph whose labels are random words."""
    values = document.values
    candidates = fields.sample_open_fields(values, values.rng.randint(8, 15))
    values.rng.shuffle(candidates)
    present = candidates[3:]
    for field in candidates[:3]:
        document.absent_questions.append(fields.write_questions(values, field))
    if values.draw_boolean(0.7):
        body = layouts.render_pairs(values, _write_pairs(document, present))
    else:
        body = layouts.render_prose(values, _write_clauses(document, present), 0.1)
    title = values.sample_text("{Noun} [record|report|sheet|summary|checklist]|")
    return layouts.join_blocks([title, body])


def _write_pairs(document: Document, present: list[Field]) -> list[tuple[str, str]]:
    rng = document.values.rng
    return [(rng.choice(f.labels), fields.add_field(document, f).marked_value) for f in present]


def _write_clauses(
    document: Document, present: list[Field], omitted: Field | None = None
) -> list[str]:
    values = document.values
    clauses = fields.write_clauses(document, present)
    if omitted:
        clause = values.sample_phrase("omission", label=values.rng.choice(omitted.nouns))
        clauses.insert(values.rng.randint(0, len(clauses)), clause)
    return clauses


def _write_background(document: Document, probability: float) -> str:
    """Returns, with the given probability, a paragraph that gives no field."""
    values = document.values
    if not values.draw_boolean(probability):
        return ""
    sentence_count = values.rng.choice([1, 1, 1, 1, 2, 2, 2, 3, 4, 12])
    return " ".join(
        dict.fromkeys(values.sample_phrase("background") for _ in range(sentence_count))
    )


def _write_contact_block(document: Document, party: Party, details: list[str]) -> str:
    values = document.values
    lines = [party.name.marked_value]
    for value_type in details:
        label = values.sample_text(_SHORT_LABELS.get(value_type, ""))
        lines.append(f"{label} {party.details[value_type].marked_value}".lstrip())
    return values.rng.choice(["\n", "\n", "\n", " | ", ", "]).join(lines)


def _write_form(
    document: Document, kind: Kind, present: list[Field], omitted: Field | None, line_items: bool
) -> str:
    values, rng = document.values, document.values.rng
    pairs = _write_pairs(document, present)
    if omitted:
        placeholder = values.sample_text("|-|____|(not provided)")
        pairs.insert(rng.randint(0, len(pairs)), (rng.choice(omitted.nouns), placeholder))
    members = [parties.add_party(document, r) for r in kind.roles[: rng.choice([0, 1, 1, 1, 2, 2])]]
    blocks = []
    title = values.sample_text(kind.titles)
    labelled_members = members
    if len(members) == 2 and members[1].name.value_type == "company" and values.draw_boolean(0.7):
        # A letterhead names the issuer with no label.
        issuer, labelled_members = members[1], members[:1]
        issuer.name.questions.append(values.sample_text("[Who|Which company] issued [this|it]"))
        letterhead = _write_contact_block(document, issuer, list(issuer.details))
        title = rng.choice([f"{letterhead}\n\n{title}", f"{title}\n\n{letterhead}"])
    use_blocks = values.draw_boolean(0.4)
    for party in labelled_members:
        role = rng.choice(party.roles)
        if use_blocks:
            heading = role.title()
            if party.roles[0] == "customer" and kind.roles[1][0] == "supplier":
                heading = values.sample_text("Bill to|Sold to|Billed to|Customer")
            contact = _write_contact_block(document, party, list(party.details))
            blocks.append(f"{heading}{rng.choice([':', ':', ''])}\n{contact}")
            continue
        prefix = f"{role} " if len(members) > 1 or values.draw_boolean(0.2) else ""
        name_label = values.sample_text(f"{role}[| name]" if prefix else f"{role}|[|full ]name")
        if name_label in ("name", "full name") and not any("name" in k for k, _ in pairs):
            party.name.questions.append(values.sample_phrase("label_question", label=name_label))
        contact_pairs = [(name_label, party.name.marked_value)] + [
            (prefix + values.sample_text(parties.LABELS[value_type]), fact.marked_value)
            for value_type, fact in party.details.items()
        ]
        index = rng.choice([0, min(2, len(pairs)), len(pairs)]) if len(members) == 1 else 0
        pairs[index:index] = contact_pairs
    if not document.count_facts("date") and values.draw_boolean(0.4):
        pairs.insert(0, ("date", document.add_fact("date", []).marked_value))
        document.implied_types.add("date")
        document.facts[-1].questions += ["What is the date", "date", "When is it dated"]
    if line_items:
        split_index = len(pairs) // 2
        blocks += [
            layouts.render_pairs(values, pairs[:split_index]),
            tables.write_table(document, line_items=True),
            layouts.render_pairs(values, pairs[split_index:]),
        ]
    else:
        blocks.insert(rng.randint(0, len(blocks)), layouts.render_pairs(values, pairs))
    parties.add_contact_questions(document, members)
    footer = values.sample_phrase(rng.choice(["footer", "filler"])) if rng.random() < 0.5 else ""
    return layouts.join_blocks([title, *blocks, _write_background(document, 0.15), footer])


def _write_prose(
    document: Document, kind: Kind, present: list[Field], omitted: Field | None
) -> str:
    values = document.values
    clauses = _write_clauses(document, present, omitted)
    members = []
    introduction = ""
    if values.draw_boolean(0.7):
        detail_types = [values.sample_text("phone|email|address")]
        members = [
            parties.add_party(document, roles, detail_types if values.draw_boolean(0.4) else [])
            for roles in values.rng.sample(kind.roles, 2)
        ]
        mentions = []
        for party in members:
            mention = values.sample_text(
                '~ [("{role}")|(the "{role}")|(hereinafter the {role})|as {role}]|the {role}, ~',
                role=party.roles[0].title(),
            )
            mentions.append(mention.replace("~", party.name.marked_value))
            for value_type, fact in party.details.items():
                verb = {"phone": "called on", "email": "emailed at", "address": "found at"}
                clauses.append(
                    f"The {party.roles[0]} can be {verb[value_type]} {fact.marked_value}"
                )
        opening = values.sample_text("This document is [agreed|made] between|The parties are")
        introduction = f"{opening} {mentions[0]} and {mentions[1]}."
    parties.add_contact_questions(document, members)
    if values.draw_boolean(0.25):
        body = "\n".join(f"{index}. {clause}." for index, clause in enumerate(clauses, 1))
    else:
        body = layouts.render_prose(values, clauses, 0.1)
    return layouts.join_blocks(
        [values.sample_text(kind.titles), introduction, body, _write_background(document, 0.3)]
    )


def _write_message(
    document: Document, kind: Kind, present: list[Field], omitted: Field | None
) -> str:
    values, rng = document.values, document.values.rng
    split_index = rng.randint(1, len(present)) if values.draw_boolean(0.4) else len(present)
    clauses = _write_clauses(document, present[:split_index], omitted)
    is_quoted = split_index < len(present) and values.draw_boolean(0.35)
    if is_quoted:
        remainder = layouts.render_prose(values, _write_clauses(document, present[split_index:]), 0)
    else:
        remainder = layouts.render_pairs(values, _write_pairs(document, present[split_index:]))
    sender_roles = ("sender", "sender", "writer")
    if any(field.value_type in ("problem", "action") for field in present):
        sender_roles = ("sender", "customer")
    sender = parties.add_party(document, sender_roles)
    sender.name.questions += [
        values.sample_text("Who [sent|wrote] [this|the message]|Who is [it|the message] from")
    ]
    has_header = values.draw_boolean(0.55)
    has_address = has_header and values.draw_boolean(0.7)
    recipient = parties.add_party(document, ("recipient",), ["email"] if has_address else [])
    recipient.name.questions.append("Who is the message addressed to")
    details = list(sender.details)
    title = values.sample_text(kind.titles)
    header = ""
    greeting = values.sample_phrase("greeting")
    members = [sender, recipient]
    shows_names = not (has_address and "email" in details and values.draw_boolean(0.5))
    if has_header:
        header = _write_header(document, sender, recipient, title, shows_names)
        details = [value_type for value_type in details if value_type != "email"]
        greeting = greeting.replace("~", recipient.name.value.split()[0])
        if not shows_names:
            # An address in the header would also answer a question that starts with "Who".
            sender.name.questions = ["What is the sender's name", "Who signed the message"]
    elif values.draw_boolean(0.6):
        name = recipient.name
        short_name = name.marked_value.replace(name.value, name.value.split()[0])
        greeting = greeting.replace("~", rng.choice([name.marked_value, short_name]))
        name.questions += [values.sample_text("Who is [it|the message] [for|written to]")]
        members = [sender]
    else:
        greeting, members = values.sample_phrase("anonymous_greeting"), [sender]
    for value_type in list(details):
        if f"sender_{value_type}" in grammar.load_phrases() and values.draw_boolean(0.35):
            details.remove(value_type)
            clause = values.sample_phrase(f"sender_{value_type}")
            clauses.append(clause.replace("~", sender.details[value_type].marked_value))
    signature = _write_contact_block(document, sender, details)
    is_introduced = not has_header and values.draw_boolean(0.2)
    if is_introduced:
        clauses.insert(
            0, values.sample_phrase("sender_name").replace("~", sender.name.marked_value)
        )
    if (has_header and shows_names) or is_introduced:
        name = sender.name.value if details else sender.name.value.split()[0]
        signature = signature.replace(sender.name.marked_value, name)
    opening = values.sample_phrase("opening") + " " if values.draw_boolean(0.5) else ""
    blocks = [
        header,
        greeting,
        (opening + _write_background(document, 0.25)).strip(),
        layouts.render_prose(values, clauses, 0.15),
        _write_background(document, 0.35),
    ]
    ending = f"{values.sample_phrase('closing')}\n{signature}"
    if is_quoted:
        marker = values.sample_text("-----Original Message-----|Earlier in this thread:|You wrote:")
        blocks += [ending, f"{marker}\n> {remainder}"]
    else:
        blocks += [remainder, ending]
    if values.draw_boolean(0.15):
        blocks.append(values.sample_phrase("footer"))
    parties.add_contact_questions(document, members)
    return layouts.join_blocks(blocks)


def _write_header(
    document: Document, sender: Party, recipient: Party, title: str, shows_names: bool
) -> str:
    values = document.values
    lines = []
    for label, party in (("From", sender), ("To", recipient)):
        email = party.details.get("email")
        if email and not shows_names:
            email.questions = [
                f"What is the {party.roles[0]}'s email address",
                f"Which email address was it sent {label.lower()}",
            ]
            lines.append(f"{label}: {email.marked_value}")
            continue
        suffix = f" <{email.marked_value}>" if email else ""
        lines.append(f"{label}: {party.name.marked_value}{suffix}")
    copy_question = values.sample_text("Who [is|was] [copied|in cc|cc'd]|cc")
    if values.draw_boolean(0.25):
        copy = document.add_fact(values.sample_text("person|email"), [copy_question])
        lines.append(f"Cc: {copy.marked_value}")
    if values.draw_boolean(0.6):
        question = values.sample_text("When was [the email|the message] [sent|written]|date sent")
        pattern = "{date}|{date}[ at|,|] {time}"
        date = document.add_fact("date", [question], values.sample_text(pattern))
        document.has_sent_date = True
        lines.append(f"{values.sample_text('Date|Sent')}: {date.marked_value}")
    subject = values.sample_phrase("subject", title=title)
    question = values.sample_phrase("label_question", label=values.sample_text("subject[| line]"))
    fact = document.add_fact("subject", [question], subject)
    lines.insert(values.rng.randint(2, len(lines)), f"Subject: {fact.marked_value}")
    return "\n".join(lines)


def _write_chat(document: Document, kind: Kind, present: list[Field], omitted: Field | None) -> str:
    values = document.values
    customer = parties.add_party(
        document, ("customer",), [t for t in ("phone", "email") if values.draw_boolean(0.4)]
    )
    agent = document.add_fact("first_name", ["Who is the agent", "What is the agent's name"])
    document.implied_types.add("person")
    welcome = values.sample_text("[Hello|Hi], [this is|you are chatting with] ~. How can I help?")
    introduction = values.sample_phrase("sender_name").replace("~", customer.name.marked_value)
    turns = [(0, welcome.replace("~", agent.marked_value)), (1, introduction + ".")]

    def add_exchange(label: str, marked_value: str) -> None:
        turns.append((0, values.sample_phrase("chat_request", label=label)))
        turns.append((1, values.sample_phrase("chat_reply").replace("~", marked_value)))

    for field in present:
        if values.draw_boolean(0.5):
            fact = fields.add_field(document, field)
            add_exchange(values.rng.choice(field.nouns), fact.marked_value)
        else:
            clause = fields.write_statement(document, field)
            is_agent = field.group != "implied" and re.search(r"(?i)\b(we|you|your)\b", clause)
            turns.append((0 if is_agent else 1, clause + "."))
    if omitted:
        turns.append((0, values.sample_phrase("chat_request", label=omitted.nouns[0])))
        turns.append(
            (1, values.sample_text("[Sorry, |]I [don't have it|can't find it|don't know]."))
        )
    for value_type, fact in customer.details.items():
        add_exchange(values.sample_text(parties.LABELS[value_type]), fact.marked_value)
    parties.add_contact_questions(document, [customer])
    speakers = [values.sample_text("Agent|Support"), values.sample_text("Customer|Visitor|User")]
    template = values.rng.choice(["{1}: {2}", "{1}: {2}", "[{0}] {1}: {2}", "{1} ({0})\n{2}"])
    hour, minute = values.rng.randint(8, 19), values.rng.randrange(35)
    return "\n".join(
        template.format(f"{hour}:{minute + index:02}", speakers[speaker], text)
        for index, (speaker, text) in enumerate(turns)
    )
