"""One folder for each agent, with all that is known of it. Nothing outside names an agent.

`agent.Agent` lists what a folder supplies, and `table` has a line for each.
"""
