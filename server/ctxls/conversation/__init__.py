"""An agent's own history, the person's edits to it, and the request that the two make.

    history     `history` holds what the agent sent last. `identity` gives each segment a lasting
                ID, from the `links` between those seen before and from the agent's `rewrites`.
    edits       `turn_matcher` tells which item a turn of the file is. `changes` and `edits` store
                what differs, and apply it to any later history. The result is the *view*.
    following   `text_patch` applies a change to a text that the agent has reworked, and
                `followed_edits` takes it into another message. `removals` recognises what must
                not go out, and `notes` says which notes a compaction takes.
    request     `remedies` keeps calls with their results. `outbound_request` drops thinking that
                the provider would refuse, and writes the messages.

`state.Conversation` ties them together. All of it is pure, and knows no provider's field names.
"""
