"""What every tier uses and no browser is needed for: settings, storage, redaction, and the call's context."""
