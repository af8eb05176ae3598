"""pdfium is not thread-safe: hold this lock from opening a PDF until all its objects are closed."""

import threading

PDFIUM_LOCK = threading.RLock()
