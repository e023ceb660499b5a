"""Flows on apps that change under them, and a long run of rows that is killed again and again."""
