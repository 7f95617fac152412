"""From a query to its reply: score the candidates, select, and explain."""
