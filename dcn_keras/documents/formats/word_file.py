"""Word documents in the .docx format, with tracked changes accepted."""

import io
import zipfile
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from dcn_keras.documents.formats.layout import TextLayout
from dcn_keras.documents.limits import UnreadableContentError, validate_size

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_TEXT, _PARAGRAPH, _ROW, _CELL = map(qn, ("w:t", "w:p", "w:tr", "w:tc"))
_CHARACTERS = {
    qn("w:tab"): "\t",
    qn("w:ptab"): "\t",
    qn("w:br"): "\n",
    qn("w:cr"): "\n",
    qn("w:noBreakHyphen"): "-",
}
_IGNORED_TAGS = {
    *map(qn, ("w:pPr", "w:rPr", "w:tcPr", "w:del", "w:moveFrom")),
    # It repeats the content of a text box for older programs.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_TRAILING_PARTS = RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES, RELATIONSHIP_TYPE.FOOTER


def extract_text(content: bytes) -> str:
    """Returns the text of the page headers, the body, the notes and the page footers."""
    if content.startswith(_OLE_SIGNATURE):
        raise UnreadableContentError("encrypted, or in the old .doc format")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile reads no more of a member than its declared size.
        validate_size(sum(member.file_size for member in archive.infolist()), is_decompressed=True)
    document = docx.Document(io.BytesIO(content))
    roots = [*_list_parts(document, RELATIONSHIP_TYPE.HEADER), document.element]
    roots += (root for kind in _TRAILING_PARTS for root in _list_parts(document, kind))
    return "\n\n".join(dict.fromkeys(filter(None, map(_convert_part, roots))))


def _list_parts(document: Any, relationship_type: str) -> list[Any]:
    relationships = document.part.rels.values()
    return [parse_xml(r.target_part.blob) for r in relationships if r.reltype == relationship_type]


def _convert_part(root: Any) -> str:
    layout = TextLayout()
    _add_element(layout, root)
    return layout.get_text()


def _add_element(layout: TextLayout, element: Any) -> None:
    # python-docx's `paragraphs` and `text` omit insertions, content controls and text boxes.
    tag = element.tag
    if tag == _TEXT:
        layout.add_verbatim(element.text or "")
    elif tag in _CHARACTERS:
        layout.add_verbatim(_CHARACTERS[tag])
    elif tag not in _IGNORED_TAGS:
        if tag == _PARAGRAPH:
            layout.break_line()
        elif tag == _ROW:
            layout.start_row()
        elif tag == _CELL:
            layout.start_cell()
        for child in element:
            _add_element(layout, child)
        if tag == _PARAGRAPH:
            layout.break_line()
        elif tag == _ROW:
            layout.end_row()
