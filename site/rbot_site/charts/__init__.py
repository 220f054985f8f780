"""Charts as SVG, drawn when the site is built and coloured by its style sheet."""
