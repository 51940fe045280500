"""From a network and a query to labelled results."""
