"""Files of cases: one reader for each format, and the writers of results. Most modules here import PyArrow."""
