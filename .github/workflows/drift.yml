# Copy this into your own project. It fails when generated/ is not what the spec gives.
name: Tool drift
on: [push, pull_request]
permissions:
  contents: read
jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `diff` reads the spec of the base branch.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Your project, which depends on geocontract at a fixed commit.
      - run: pip install .
      - run: geocontract generate --check
      - run: geocontract lint --format github
      - if: github.event_name == 'pull_request'
        run: |
          base="origin/$GITHUB_BASE_REF:spec/tools.yaml"
          if git cat-file -e "$base"; then geocontract diff "$base" spec/tools.yaml; fi
