"""The lite engine, Lightpanda: a small browser that runs scripts but does no layout."""
