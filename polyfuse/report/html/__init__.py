"""The HTML report: plain tables and SVG from templates, with no scripts."""
