"""A pygls server that checks nothing."""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("empty", "0")


@server.feature(types.TEXT_DOCUMENT_DIAGNOSTIC)
def diagnose(params):
    return types.RelatedFullDocumentDiagnosticReport([])


if __name__ == "__main__":
    server.start_io()
