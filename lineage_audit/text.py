"""Keeps users' text inert wherever it is shown."""


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which a terminal would act on or choke on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def spreadsheet_cell(text: str) -> str:
    """Quote text that a spreadsheet would run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
