"""`init --from-tools`: drafts a spec from tool definitions that were written by hand."""
