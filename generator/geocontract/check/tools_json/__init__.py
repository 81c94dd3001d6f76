"""`lint --tools-json`: tool definitions that no spec stands behind."""
