"""Markdown tables."""


def print_table(header, rows):
    """Floats are given to three significant digits."""
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(_text, cells)), "|", flush=True)
    print()


def _text(cell):
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if abs(cell) >= 999.5 else f"{cell:#.3g}".rstrip(".")
