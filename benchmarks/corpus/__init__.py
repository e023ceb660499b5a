"""Pages that load whole, as on the live web: real apps, documentation sites, and generated news and shop pages."""
