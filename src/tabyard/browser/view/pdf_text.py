"""Extracts the text of a PDF file, as a snapshot."""

import time
from pathlib import Path

from tabyard.browser.view.page_model import PageSnapshot, snapshot_of_text
from tabyard.errors import TooLarge, Unsupported

_MAX_BYTES = 50_000_000


def read_pdf(path: Path, url: str, ends: float) -> PageSnapshot:
    """Read the file's pages until the monotonic time `ends`. The text says which pages were left unread."""
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, PyPdfError

    if path.stat().st_size > _MAX_BYTES:
        raise TooLarge(f"the PDF is past the limit of {_MAX_BYTES // 1_000_000} MB for reading. It is saved at {path}.")
    paragraphs = []
    try:
        reader = PdfReader(path)
        title = str((reader.metadata and reader.metadata.title) or path.name)
        for number, page in enumerate(reader.pages, 1):
            if time.monotonic() > ends:
                paragraphs.append(f"(Pages {number} to {len(reader.pages)} were not read in time.)")
                break
            paragraphs.append(f"Page {number}:\n{page.extract_text().strip() or '(no text; it may be a scan)'}")
    except (PyPdfError, DependencyError, ValueError, KeyError, TypeError) as error:
        raise Unsupported(f"the PDF is damaged or locked ({type(error).__name__}). It is saved at {path}.") from None
    return snapshot_of_text(url, title, 200, paragraphs, "application/pdf")
