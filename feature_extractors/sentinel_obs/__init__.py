"""Telemetry of optical burst switching nodes."""
