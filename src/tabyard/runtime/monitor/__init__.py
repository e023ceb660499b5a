"""The state behind the console: each session's timeline, its stored trace, and handing control to a person."""
