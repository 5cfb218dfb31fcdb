"""An agent's own history, a person's changes to it, and the request that the two make. No I/O.

`identity` tells which messages of a new history are already known. `history` holds them as items.
`changes` and `edits` say what the person did to the items, and `arranging` applies that. The
result is what the file shows. `projection` turns it into the request.
"""
