"""Runs the named measures, or all of them."""

import os
import sys
import tempfile

from benchmark import growth, serving, targets

MEASURES = {
    measure.__name__: measure
    for measure in (
        targets.keystrokes,
        targets.starts,
        targets.saves,
        targets.statuses,
        growth.native_keystrokes,
        growth.interference,
        growth.scaling,
        growth.endurance,
        serving.syncs,
        serving.gateways,
        serving.gateway_endurance,
        serving.repairs,
    )
}

with tempfile.TemporaryDirectory() as folder:
    tempfile.tempdir = os.environ["CTXLS_STATE_DIR"] = folder
    targets.heading()
    for name in sys.argv[1:] or MEASURES:
        MEASURES[name]()
