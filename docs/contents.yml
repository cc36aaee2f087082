# The site's navigation; see conf.py.
root: README
subtrees:
  - caption: Start
    entries:
      - file: docs/tutorial
      - file: docs/statistics
  - caption: Questions
    entries:
      - file: docs/is-integration-optimal
      - file: docs/do-patients-differ
      - file: docs/how-strong-is-the-mcgurk-effect
      - file: docs/individuals
      - file: docs/how-many-subjects
  - caption: Other experiments
    entries:
      - file: docs/consonants
      - file: docs/causal-inference
      - file: docs/vowels
  - caption: Notebooks
    entries:
      - file: notebooks/quickstart
      - file: notebooks/hierarchical
      - file: notebooks/comparison
      - file: notebooks/paper
      - file: notebooks/mcgurk
      - file: notebooks/causal_inference
      - file: notebooks/planning
      - file: notebooks/own_model
      - file: notebooks/vowels
  - caption: Reference
    entries:
      - file: docs/input
      - file: docs/models
      - file: docs/comparison
      - file: docs/least-squares
      - file: docs/report
      - file: docs/results
      - file: docs/own-model
      - file: docs/cli
      - file: docs/api
      - file: docs/reference
  - caption: Evidence and upkeep
    entries:
      - file: docs/validation
      - file: docs/performance
      - file: docs/algorithms
      - file: CONTRIBUTING
      - file: CHANGELOG
