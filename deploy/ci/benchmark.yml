# A GitHub Actions workflow that gates a pull request on a baseline. Copy it to .github/workflows/.
# It expects benchmark.yaml, a requirements.txt that installs fairsweep and the agent's packages,
# and on the target branch a baseline.json from `fairsweep baseline save RUN --output baseline.json`.
name: benchmark

# Not pull_request_target: the job runs the pull request's code with the provider's key.
on: pull_request

permissions:
  contents: read

concurrency:
  group: benchmark-${{ github.ref }}
  cancel-in-progress: true

jobs:
  benchmark:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip

      - name: Install
        run: pip install --requirement requirements.txt

      # The first parent of the merge is the target branch, so a change cannot lower its own bar.
      - name: Take the target branch's baseline
        run: git show HEAD^1:baseline.json > "$RUNNER_TEMP/baseline.json"

      - name: Run the benchmark
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: fairsweep run benchmark.yaml --out run --budget 5

      # Exits 9 on a regression, and 13 if the cases, the checks or the judge have changed.
      - name: Compare with the baseline
        run: >-
          fairsweep compare "$RUNNER_TEMP/baseline.json" run --fail-on-regression --format md
          >> "$GITHUB_STEP_SUMMARY"

      - name: Write the report
        if: ${{ !cancelled() && hashFiles('run/ledger.sqlite') != '' }}
        run: fairsweep report run --format html --output report.html

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmark-report
          path: report.html
          if-no-files-found: ignore
