"""What the graph says beside a value: status, outlier scores, intervals and the tracked value."""
