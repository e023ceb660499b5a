"""How often the resolver acts with no model, and how often it is right, on model-labelled instructions."""
