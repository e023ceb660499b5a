"""The background process that keeps a working directory's pages open between commands, and its client.

`client`, `launch`, `state_files` and `protocol` run in every command, and import only light standard modules.
"""
