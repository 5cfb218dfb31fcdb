"""Which conversation a request or a transcript belongs to, and who may use it when.

evidence    `marks` reduces a history to digests, and `evidence` to the keys that may show
            whose it is. The `index` maps those keys to conversations; `recovery` rebuilds it.
finding     `finder` weighs the keys. Resemblance never counts between conversations.
serving     `registry` owns the open conversations, and gives each request a `lease`.
"""
