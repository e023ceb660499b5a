"""The pieces of the chaos run: a site that counts, visitors who use it, faults, and the search for leftovers."""
