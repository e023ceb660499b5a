"""The commands that are not tools, one module for each. `LOCAL_COMMANDS` lists them."""
