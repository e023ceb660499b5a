"""A museum's site, which is copied next to Wagtail and run there."""
