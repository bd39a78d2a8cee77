"""Models, each with its float64 reference and its form for the exporter."""
