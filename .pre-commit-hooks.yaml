- id: opkit-check
  name: opkit check
  description: Check the operators that own the changed files.
  entry: opkit check --changed
  language: python
  files: (?i)(\.(c|cc|cpp|h|hpp|inc|py|toml|json|ini|md|cmake)|CMakeLists\.txt)$
  require_serial: true # one run for all the files, so that each operator is reported once
