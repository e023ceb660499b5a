"""The browser tier: the DevTools client, the network policy, the engines, the page driver and the text views."""
