- id: geocontract-check
  name: generated tools match their spec
  entry: geocontract generate --check
  language: python
  pass_filenames: false
  always_run: true
