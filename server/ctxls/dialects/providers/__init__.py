"""What model providers refuse.

kinds, rules   each kind of fault, and its explanation
*_faults       find them among typed parts, for a request, a native file and a `CONTEXT.json`
mends          how a faulty call is put right
anthropic, openai, others
               which rules hold for whom, and with what limits
table          picks a provider by the dialect and the model
"""
