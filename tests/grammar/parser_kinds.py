"""Says what the parser takes each line for, given a JSON list of lines on standard input."""

import json
import sys

from ctxls.formats.text.syntax import ESCAPED, HEADER, IMAGE


def kind_of(line):
    if HEADER.fullmatch(line):
        return "header"
    if IMAGE.fullmatch(line):
        return "image"
    return "escape" if ESCAPED.match(line) else "text"


print(json.dumps([kind_of(line) for line in json.load(sys.stdin)]))
