"""The features that are built on the core tools: `act`, `extract`, flows, bulk reading and evaluations."""
