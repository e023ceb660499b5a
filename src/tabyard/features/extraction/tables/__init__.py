"""Whole tables and lists: gathered by scrolling and paging, and kept so that all parts come from one reading."""
