"""A small asyncio client for the Chrome DevTools Protocol (CDP), over pipes or a WebSocket."""
