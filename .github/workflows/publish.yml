# Rebuilds the study, and deploys its site with the manual in manual/.
# In the repository's settings, set Pages > Source to GitHub Actions.
# GitHub switches a public repository's schedule off after 60 days without activity, such as a commit.
# To resume it, choose Actions > Publish > Enable workflow, or run `gh workflow enable publish.yml`.
name: Publish

on:
  schedule:
    - cron: "17 5 * * 1"  # Mondays, 05:17 UTC
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: quarto-dev/quarto-actions/setup@v2
        with:
          version: 1.9.38
      - run: pip install --requirement requirements.txt .
      - run: verosim run --config require_all_data=true
      - run: PYTHONPATH=docs python -m builder site && cp -r docs/_site reports/_site/manual
      - uses: actions/upload-pages-artifact@v5
        with:
          path: reports/_site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
