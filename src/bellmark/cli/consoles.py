"""Print on a console whose encoding lacks some letters."""

import codecs
import io
import sys

SPELL_OUT = "bellmark.spell_out"  # For the `errors` argument of encoders.
_IN_ASCII = str.maketrans({"…": "...", "−": "-", "“": '"', "”": '"'})


def spell_out_on_console() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELL_OUT)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Signs get their plain form. Letters are escaped, so that labels stay distinct."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    lacking = error.object[error.start : error.end].translate(_IN_ASCII)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error(SPELL_OUT, _spell_out)
