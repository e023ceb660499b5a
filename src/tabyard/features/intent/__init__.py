"""The `act` and `observe` tools: `parse` reads an instruction, `interpreter` plans actions, `executor` runs them."""
