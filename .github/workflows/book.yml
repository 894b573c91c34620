name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  ZSL_DATA: ${{ github.workspace }}/.data

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      ZSL_DATA: ""
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/set-up
      - run: make lint
      - run: make test

  lowest:
    runs-on: ubuntu-latest
    env:
      ZSL_DATA: ""
      OMP_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - name: Install the lowest version of each dependency that pyproject.toml allows
        run: |
          pipx run uv venv --python python
          pipx run uv pip install --resolution lowest-direct --editable ".[book,test,extract,cluster]"
      - run: .venv/bin/python -m pytest -n 2 --ignore tests/book --ignore tests/docs

  data:
    runs-on: ubuntu-latest
    outputs:
      key: ${{ steps.built.outputs.cache-primary-key }}
    steps:
      - uses: actions/checkout@v7
      - id: built
        uses: actions/cache/restore@v6
        with:
          path: .data
          key: data-${{ hashFiles('book/experiments/recipes/**', 'zsl/app/encoders/*.py') }}
          lookup-only: true
      - if: steps.built.outputs.cache-hit != 'true'
        uses: ./.github/set-up
      - if: steps.built.outputs.cache-hit != 'true'
        id: unfinished
        uses: actions/cache/restore@v6
        with:
          path: |
            .data
            .downloads
          key: unfinished-${{ steps.built.outputs.cache-primary-key }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: unfinished-${{ steps.built.outputs.cache-primary-key }}-
      - if: steps.built.outputs.cache-hit != 'true'
        run: make data ARGS="--downloads .downloads"
        timeout-minutes: 330 # short of the job's limit, to leave time for saving
      - if: steps.built.outputs.cache-hit != 'true'
        uses: actions/cache/save@v6
        with:
          path: .data
          key: ${{ steps.built.outputs.cache-primary-key }}
      - name: Keep what is done for the next attempt
        if: (failure() || cancelled()) && steps.unfinished.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: |
            .data
            .downloads
          key: ${{ steps.unfinished.outputs.cache-primary-key }}

  results:
    needs: data
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/set-up
      # A change of prose leaves this key as it was, and so regenerates nothing.
      - id: earlier
        uses: actions/cache/restore@v6
        with:
          path: .regenerated
          key: results-${{ matrix.shard }}-${{ hashFiles('zsl/**/*.py', 'book/experiments/**', 'book/results/provenance/*', 'pyproject.toml', 'constraints.txt') }}
      - if: steps.earlier.outputs.cache-hit != 'true'
        uses: actions/cache/restore@v6
        with:
          path: .data
          key: ${{ needs.data.outputs.key }}
          fail-on-cache-miss: true
      - if: steps.earlier.outputs.cache-hit != 'true'
        id: unfinished
        uses: actions/cache/restore@v6
        with:
          path: .cache
          key: fits-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fits-${{ matrix.shard }}-
      - if: steps.earlier.outputs.cache-hit != 'true'
        run: make results ARGS="--replay --shard ${{ matrix.shard }} 10 --out .regenerated"
        timeout-minutes: 330
      - if: steps.earlier.outputs.cache-hit != 'true'
        uses: actions/cache/save@v6
        with:
          path: .regenerated
          key: ${{ steps.earlier.outputs.cache-primary-key }}
      - name: Keep the finished fits for the next attempt
        if: (failure() || cancelled()) && steps.unfinished.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: .cache
          key: ${{ steps.unfinished.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v7
        with:
          name: results-${{ matrix.shard }}
          path: .regenerated
          include-hidden-files: true

  compare:
    needs: results
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/set-up
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: .regenerated
      - name: Compare every committed result with its regenerated one
        run: make verify ARGS="--complete --against .regenerated/*"

  book:
    needs: data
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/set-up
      - uses: actions/cache/restore@v6
        with:
          path: .data
          key: ${{ needs.data.outputs.key }}
          fail-on-cache-miss: true
      - id: executed
        uses: actions/cache/restore@v6
        with:
          path: _build/executed
          key: executed-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: executed-
      # Here the build leaves the photographs out, and fails if it finds one in what it made.
      - name: Execute the notebooks with papermill, and build the pages
        run: make book ARGS=--reuse
      - if: always() && steps.executed.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: _build/executed
          key: ${{ steps.executed.outputs.cache-primary-key }}
      - run: .venv/bin/playwright install --with-deps chromium
      - run: make pages
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: _build/html/notebooks/*.ipynb

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: [check, lowest, compare, book]
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: notebooks
          path: ${{ runner.temp }}/notebooks
      # Colab and Binder open only files that are in a repository.
      - name: Put the notebooks, without outputs, on their own branch
        run: |
          cp .github/binder.yml "$RUNNER_TEMP"/notebooks/environment.yml
          git switch --orphan notebooks
          cp "$RUNNER_TEMP"/notebooks/* .
          pipx run nbstripout ./*.ipynb
          git add ./*.ipynb environment.yml
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --message "Publish the notebooks of $GITHUB_SHA"
          git push --force origin notebooks
