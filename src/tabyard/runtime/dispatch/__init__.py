"""The one path of every tool call. `Dispatcher` lists its stages, and the listeners that hear of each call."""
