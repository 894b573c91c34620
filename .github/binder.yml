# The workflow copies this to the branch `notebooks` as environment.yml, which Binder builds.
# Each notebook's first code cell installs the rest.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu>=2.6
