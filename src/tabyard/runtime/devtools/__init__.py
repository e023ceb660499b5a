"""Serves whole browsers to clients of the DevTools protocol, such as Playwright and Puppeteer."""
