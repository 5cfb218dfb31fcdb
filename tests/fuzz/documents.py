"""What must hold for a document of either format after any edits."""

from ctxls.analysis.checker import check
from ctxls.analysis.fixer import fix_all
from ctxls.analysis.snapshot import DocumentSnapshot
from ctxls.core.encoding import decode
from ctxls.core.format import Side
from ctxls.core.spans import Edit, apply_edits


def edited(document, fragments, data):
    """Makes a few edits, each of which must give what a fresh parse gives."""
    for _ in range(data.ConsumeIntInRange(1, 4)):
        start = data.ConsumeIntInRange(0, document.length)
        if data.ConsumeBool():
            start = document.line_start(document.line_at(start))
        longest = data.PickValueInList([0, 1, 30, document.length])
        end = min(start + data.ConsumeIntInRange(0, longest), document.length)
        typed = decode(data.ConsumeBytes(data.ConsumeIntInRange(0, 6)))
        edit = Edit(start, end, data.PickValueInList([typed, *fragments]))
        fresh = type(document).parse(apply_edits(document.text, [edit]))
        document = document.edited(edit)
        assert document.texts() == fresh.texts()
    return document


def exercise(format, facts, fragments, data):
    document = edited(facts.accepted, fragments, data)
    snapshot = DocumentSnapshot(format, document, facts)
    report = check(snapshot)
    assert report == check(snapshot.of(format.parse(document.text)))
    for finding in report.findings:
        assert 0 <= finding.span.start <= finding.span.end <= document.length
        for fix in finding.fixes():
            assert all(0 <= edit.start <= edit.end <= document.length for edit in fix.edits)
            assert apply_edits(document.text, fix.edits) != document.text

    fixed = snapshot.of(fix_all(snapshot, unsafe=data.ConsumeBool()).document)
    assert fix_all(fixed).applied == 0
    assert report.errors or not check(fixed).errors

    format.read(document, facts)
    format.complete(document, data.ConsumeIntInRange(0, document.length), facts)
    for index, entry in document.entries():
        list(format.highlight(document, index))
        for part in entry.parts:
            format.read_part(document, index, part)

    theirs = edited(facts.accepted, fragments, data)
    merged = format.merge(facts.accepted, document, theirs, facts, Side.MINE).document
    assert merged.texts() == format.parse(merged.text).texts()
