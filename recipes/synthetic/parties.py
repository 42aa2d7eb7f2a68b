"""The people and companies in a document, and the questions about their contact details."""

import dataclasses

from recipes.synthetic.document import Document, Fact

LABELS = {
    "company": "company|organization|company name",
    "job": "job title|position",
    "address": "address|postal address|mailing address",
    "phone": "phone|phone number|telephone|contact number|telephone number",
    "fax": "fax|fax number",
    "email": "email|email address|e-mail|e-mail address",
    "website": "website|web address",
}
_PROBABILITIES = {
    "company": 0.35,
    "job": 0.2,
    "address": 0.35,
    "phone": 0.5,
    "fax": 0.15,
    "email": 0.5,
    "website": 0.12,
}
_QUESTIONS = {
    "company": "[Which company does ~ work for|Where does ~ work]",
    "job": "What [does ~ do|is ~'s role]",
    "address": "Where is ~ located|What is the street address of ~",
    "phone": "What number can I [call|reach] ~ on|How can I [phone|call] ~",
    "fax": "[Where|On what number] can I fax ~",
    "email": "[How|Where] can I email ~",
    "website": "What is the URL of ~'s site",
}
_ORGANIZATION_ROLES = frozenset(
    {"supplier", "merchant", "seller", "shipper", "retailer", "employer", "distributor"}
    | {"dealer", "provider", "lender", "insurer", "clinic", "garage"}
)


@dataclasses.dataclass
class Party:
    """A person or company, with the synonyms of its role and its details by value type."""

    roles: tuple[str, ...]
    name: Fact
    details: dict[str, Fact]


def add_party(
    document: Document, roles: tuple[str, ...], detail_types: list[str] | None = None
) -> Party:
    """Registers a party with `detail_types`, or by default with random details."""
    values = document.values
    is_organization = roles[0] in _ORGANIZATION_ROLES
    role = values.rng.choice(roles)
    question = values.sample_text(
        f"Who is the {role}|Who is the {role}|What is the [{role}'s name|name of the {role}]"
        f"|{role}[| name]"
    )
    name = document.add_fact("company" if is_organization else "person", [question])
    if detail_types is None:
        detail_types = [t for t, p in _PROBABILITIES.items() if values.draw_boolean(p)]
        if is_organization or document.count_facts("job"):
            detail_types = [t for t in detail_types if t not in ("company", "job")]
    party = Party(roles, name, {})
    for value_type in detail_types:
        value = values.sample_email(name.value) if value_type == "email" else None
        questions = _write_questions(document, party, value_type)
        party.details[value_type] = document.add_fact(value_type, questions, value)
    return party


def add_contact_questions(document: Document, parties: list[Party]) -> None:
    """Adds unqualified questions about unique details, and questions about absent details.

    Call it after every fact is registered.
    """
    values = document.values
    for value_type in ("address", "phone", "fax", "email", "website"):
        question = values.sample_phrase(
            "label_question", label=values.sample_text(LABELS[value_type])
        )
        owners = [party for party in parties if value_type in party.details]
        others = [party for party in parties if value_type not in party.details]
        fact_count = document.count_facts(value_type)
        if fact_count > len(owners) or (value_type == "website" and document.count_facts("url")):
            continue
        if value_type == "address" and not owners:
            # A city, a venue or an e-mail address is an arguable answer.
            if any(document.count_facts(t) for t in ("city", "venue", "email", "hotel", "ip")):
                continue
        elif len(owners) == 1 and (value_type != "address" or not document.count_facts("email")):
            owners[0].details[value_type].questions += [question] * 2
        if not values.draw_boolean(0.8 if value_type in ("phone", "email") else 0.25):
            continue
        phrasings = [] if owners else [question] * 2
        if others and not (value_type == "address" and document.count_facts("email")):
            phrasings += _write_questions(document, values.rng.choice(others), value_type)
        if phrasings:
            document.absent_questions.append(phrasings)


def _write_questions(document: Document, party: Party, value_type: str) -> list[str]:
    values = document.values
    role, label = values.rng.choice(party.roles), values.sample_text(LABELS[value_type])
    if label == "address" and "email" in party.details:
        label = "postal address"
    subject = values.rng.choice([f"the {role}", party.name.value])
    return [
        values.sample_phrase("possessive_question", role=role, label=label),
        values.rng.choice(
            [
                values.sample_text(_QUESTIONS[value_type]).replace("~", subject),
                f"What is {subject}'s {label}",
            ]
        ),
    ]
