"""The remote engine: browsers on other machines, at a DevTools URL or from a hosting provider."""
