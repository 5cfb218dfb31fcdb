"""Runs the named measures, or all of them."""

import sys
import tempfile
from pathlib import Path

from benchmark import crowds, fitting, growth, overheads, targets, transcripts
from support.isolation import enter_private_home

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
        overheads.syncs,
        overheads.gateways,
        overheads.gateway_endurance,
        crowds.in_flight,
        crowds.stored,
        overheads.repairs,
        transcripts.saved_listings,
        transcripts.saved_openings,
        fitting.fitted_replay,
        fitting.fittings,
    )
}

with tempfile.TemporaryDirectory() as folder:
    enter_private_home(Path(folder))
    tempfile.tempdir = folder
    targets.heading()
    for name in sys.argv[1:] or MEASURES:
        MEASURES[name]()
