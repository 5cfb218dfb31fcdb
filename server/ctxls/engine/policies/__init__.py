"""What differs between the kinds of session. No policy knows another.

text          Prime Agent's contract: an edit turns the history into plain text
structured    Clearhead's contract: an edit changes texts and whole units
native        the agent owns its history, and edits are applied to each request
pass_through  editing is disabled
"""
