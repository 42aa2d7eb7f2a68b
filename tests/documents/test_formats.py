import gzip
from email.message import EmailMessage

import pytest
from document_samples import create_docx, create_pdf

from dcn_keras.documents import DocumentError, limits, parse_document

TABLE = "Item\tPrice\nTea\t£3"
HTML_TABLE = "<table>\n<tr><th>Item <th>Price\n<tr><td><p>Tea</p></td> <td>&pound;3</table>"


def parse_text(content, name):
    return parse_document(content.encode() if isinstance(content, str) else content, name).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["a.txt", "A.MD", "README"])
def test_text_encodings_and_line_endings_give_the_same_text(encoding, name):
    assert parse_text("Zoë paid £3\r\nor €4".encode(encoding), name) == "Zoë paid £3\nor €4"


def test_stray_nul_does_not_reject_a_text():
    assert parse_text("The total is\x00three pounds.", "a.log") == "The total is three pounds."


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<title>T</title><style>p{}</style><p>a<script>x('<p>')</script>b<!--c-->", "T\nab"),
        ("<nav>Menu</nav><p hidden><b>x</b></p><i style='display: none'>y</i>Shown", "Shown"),
        ("<p>One\n  <b> bo</b>ld &lt;i&gt;<br>two<ul><li>a<li>b", "One bold <i>\ntwo\na\nb"),
        ("<pre>a  b\nc</pre>d\ne", "a  b\nc\nd e"),
        (HTML_TABLE, TABLE),
        (f"<table><tr><td>Menu<td><p>Prices</p>{HTML_TABLE}</table>", f"Menu\nPrices\n{TABLE}"),
        ("<table><tr><td><td>a<br>b<td><td>c</table>", "\ta b\t\tc"),
        ("<?xml version='1.0' encoding='UTF-8'?><html><body>é</body></html>after", "é\nafter"),
        ("<meta charset='iso-8859-2'>Łódź".encode("iso-8859-2"), "Łódź"),
        ("<font>" * 3000 + "deep", "deep"),
    ],
    ids=range(10),
)
def test_html_gives_visible_text(markup, expected):
    assert parse_text(markup, "a.html") == expected


def test_markdown_loses_its_markup_and_keeps_table_rows():
    markup = "# T\n\n**To:** [Ada](http://a)\n`x_y`\n\n<script>z</script>\n\n"
    table = "| Item | Price |\n| - | - |\n| Tea | £3 |"
    assert parse_text(markup + table, "a.md") == f"T\nTo: Ada\nx_y\n{TABLE}"


def test_markdown_keeps_unclosed_tags_as_text():
    markup = "Add <name> to <script>,<br><b>~5</b> to ~10.\n\n*End*"
    assert parse_text(markup, "a.md") == "Add <name> to <script>,\n~5 to ~10.\nEnd"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Total . . . . . . . 12", "Wait... no."], "Total\t12\nWait... no."),
        (["word " * 16 + "the", "Acme Group"], "word " * 16 + "the Acme Group"),
        (["word " * 16 + "end", "Due: May"], "word " * 16 + "end\nDue: May"),
    ],
    ids=["leader", "wrapped", "field"],
)
def test_pdf_layout_becomes_tabs_and_sentences(lines, expected):
    page = [(50, 700 - 12 * index, text) for index, text in enumerate(lines)]
    assert parse_text(create_pdf(page), "a.pdf") == expected


def test_pdf_has_pages_and_table_cells():
    table = [(50, 700, "Item"), (200, 700, "Price"), (50, 685, "Tea"), (200, 685, "£3")]
    document = parse_document(create_pdf([(50, 700, "First page")], [], table), "a.pdf")
    assert document.text == f"First page\n\n\n\n{TABLE}"
    assert [document.get_page(document.text.index(word)) for word in ("page", "Item")] == [1, 3]


def test_pdf_joins_wrapped_lines_and_hyphenated_words():
    lines = "The supplier of all the goods that are listed below is", "the inter-", "national AB-"
    page = [(50, 700 - 12 * index, text) for index, text in enumerate([*lines, "CD group.", "End"])]
    expected = f"{lines[0]} the international AB-CD group.\nEnd"
    assert parse_text(gzip.compress(create_pdf(page)), "a.pdf.gz") == expected


def test_word_has_headers_tables_and_accepted_changes():
    def create_run(text):
        return f"<w:r><w:t>{text}</w:t></w:r>"

    paragraph = (
        f"<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{create_run('Due:')}<w:r><w:tab/></w:r>"
        f"<w:del><w:r><w:delText>May</w:delText></w:r></w:del><w:ins>{create_run('June')}</w:ins>"
        "</w:p>"
    )
    rows = (
        "".join(f"<w:tc><w:p>{create_run(cell)}</w:p></w:tc>" for cell in line.split("\t"))
        for line in TABLE.splitlines()
    )
    table = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    body = f"<w:sdt><w:sdtContent>{paragraph}</w:sdtContent></w:sdt>{table}"
    assert parse_text(create_docx(body, "Acme"), "a.docx") == f"Acme\n\nDue:\tJune\n{TABLE}"


def test_email_has_decoded_headers_one_body_and_forwarded_messages():
    message, forwarded = EmailMessage(), EmailMessage()
    message["From"], message["Subject"], message["X-Spam"] = "Zoë <z@example.com>", "Café", "no"
    message.set_content("View this in a browser.")
    message.add_alternative(HTML_TABLE, subtype="html", cte="base64")
    message.add_attachment(b"%PDF", "application", "pdf", filename="bill.pdf")
    forwarded["Subject"] = "Earlier"
    forwarded.set_content("Łódź", charset="iso-8859-2", cte="quoted-printable")
    message.add_attachment(forwarded)
    assert parse_text(message.as_bytes(), "a.eml") == (
        f"From: Zoë <z@example.com>\nSubject: Café\n\n{TABLE}\n\n"
        "Attachment: bill.pdf\n\nSubject: Earlier\n\nŁódź"
    )


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("empty.pdf", b"", "empty"),
        ("blank.txt", b"\xef\xbb\xbf \n", "empty"),
        ("script.html", b"<script>x</script>", "empty"),
        ("blank.docx", create_docx(), "empty"),
        ("scan.pdf", create_pdf([]), "no text layer"),
        ("locked.pdf", create_pdf([(50, 700, "a")], is_encrypted=True), "encrypted"),
        ("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        ("locked.eml", b"Content-Type: application/pkcs7-mime\n\nAAAA", "encrypted"),
        ("page.pdf", b"<html>404</html>", "damaged"),
        ("truncated.docx", create_docx()[:5000], "damaged"),
        ("plain.txt.gz", b"text", "damaged"),
        ("program", b"\x7fELF\0\0", "binary data"),
        ("photo.png", b"text", "unsupported file type"),
        ("large.txt", b"a" * 1_000_001, "over the limit of 1,000,000 bytes"),
        ("long.txt", b"a" * 101, "over the limit of 100 characters"),
        ("bomb.txt.gz", gzip.compress(b"a" * 2_000_000), "over .* after decompression"),
        ("bomb.docx", create_docx("<w:p/>" * 200_000), "over .* after decompression"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_content_is_rejected_with_its_reason(name, content, reason, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1_000_000)
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 100)
    with pytest.raises(DocumentError, match=f"Cannot read {name}: {reason}"):
        parse_document(content, name)
