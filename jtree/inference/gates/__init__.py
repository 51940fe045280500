"""The lowering of gates to small tables over auxiliary variables, which no result shows."""
