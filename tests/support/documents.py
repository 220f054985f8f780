"""Small PDFs, written without the library that rbot reads them with."""

import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(*pages, password=None):
    """Each page is its lines, or `(x, y, text)` for each piece in the order that it is drawn."""
    writer = PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    for lines in pages:
        page = writer.add_blank_page(612, 792)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        pieces = [
            (50, 750 - 14 * at, line) if isinstance(line, str) else line
            for at, line in enumerate(lines)
        ]
        content = DecodedStreamObject()
        drawn = (f"BT /F 11 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in pieces)
        content.set_data("\n".join(drawn).encode("latin-1"))
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(data := io.BytesIO())
    return data.getvalue()
