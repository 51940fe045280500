"""SVG pictures of networks and junction trees, and HTML for notebooks."""
