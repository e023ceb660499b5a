"""Parses an English instruction into clauses, verbs and phrases, without looking at the page."""
