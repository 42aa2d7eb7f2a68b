"""Builds small documents in memory."""

import io

import docx

_ENCRYPTION = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'0' * 64}>/U<{'0' * 64}>>>/ID[<00><00>]"


def create_pdf(*pages, is_encrypted=False):
    """Returns a PDF. Each page is a list of (x, y, text). PDFium rebuilds the missing xref."""
    references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{references}]/Count {len(pages)}/MediaBox[0 0 600 800]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        stream = "".join(f"BT/F 10 Tf {x} {y} Td({text})Tj ET\n" for x, y, text in page)
        resources = "/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj{value}\nendobj\n" for number, value in enumerate(objects, 1))
    trailer = f"trailer<</Root 1 0 R{_ENCRYPTION if is_encrypted else ''}>>"
    return f"%PDF-1.4\n{body}{trailer}\n%%EOF".encode("cp1252")


def create_docx(body_xml="", header=""):
    """Returns a Word file whose body is WordprocessingML."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = header
    body = docx.oxml.parse_xml(f"<w:body {docx.oxml.ns.nsdecls('w')}>{body_xml}</w:body>")
    document.element.body[0:0] = list(body)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()
