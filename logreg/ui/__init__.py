"""The dashboard: navigation, state, controls and live components."""
