"""The browser engines, which start or connect to a browser: local Chromium, lite, remote, and the user's own."""
