"""Python text as an input: bare TVMScript, or a whole script around it.

`program` upgrades the text and takes its TVMScript definitions out. `scripts` runs what is left,
and `parsing` gives each definition to TVM's parser, or finds it in the cache.
"""
