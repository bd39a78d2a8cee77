"""Each block and file is resampled by itself, but the user is told once, and of the first few axes."""

import logging

_MOST_NOTES = 3


def limit_notes() -> None:
    told: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        if record.getMessage() in told or len(told) > _MOST_NOTES:
            return False
        told.add(record.getMessage())
        if len(told) > _MOST_NOTES:
            record.msg, record.args = "and likewise for spectra on further axes", ()
        return True

    for name in ("spectredge.model", "spectredge.parts"):
        logging.getLogger(name).addFilter(is_news)
