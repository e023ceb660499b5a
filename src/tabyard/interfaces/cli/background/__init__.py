"""The process that keeps a working directory's pages open between commands, and the way to it.

`client`, `starting`, `place` and `protocol` run in every command, and import only light parts of the standard library.
"""
