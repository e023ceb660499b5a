"""The larger stages of the call pipeline. The dispatchers give their order."""
