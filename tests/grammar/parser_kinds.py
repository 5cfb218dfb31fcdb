"""Says what the parser takes each line for, given a JSON list of lines on standard input."""

import json
import sys

from ctxls.formats.native.syntax import MARKER_LINE, piece_of, unescape
from ctxls.formats.text.syntax import HEADER


def kind_of(line):
    if HEADER.fullmatch(line):
        return "header"
    if marker := MARKER_LINE.match(line):
        return piece_of(marker).kind.lower().replace("text", "break")
    return "text" if unescape(line) == line else "escape"


print(json.dumps([kind_of(line) for line in json.load(sys.stdin)]))
