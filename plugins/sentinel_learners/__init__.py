"""The bundled learners."""
