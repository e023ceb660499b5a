"""Finds the element that a parsed instruction means, by rules, or else ranks a shortlist of candidates."""
