"""The bundled actions."""
