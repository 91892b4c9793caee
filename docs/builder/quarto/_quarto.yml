project:
  type: website

website:
  title: verosim
  page-navigation: true
  search: {location: navbar, type: overlay}
  navbar:
    collapse: false
  sidebar:
    collapse-level: 1
    contents:
      - {text: Overview, href: index.md}
      - section: Tutorial
        contents: [docs/tutorial.md, docs/tutorial-es.md]
      - section: Gallery
        href: docs/gallery/index.md
        contents:
          - docs/gallery/factorial.md
          - docs/gallery/split-plot.md
          - docs/gallery/repeated-measures.md
          - docs/gallery/before-and-after.md
          - docs/gallery/field-trial.md
          - docs/gallery/dose-response.md
          - docs/gallery/counts-in-clusters.md
          - docs/gallery/seasonal-trend.md
          - docs/gallery/occupancy.md
          - docs/gallery/abundance.md
          - docs/gallery/categories.md
          - docs/gallery/survival.md
          - docs/gallery/survival-times.md
          - docs/gallery/meta-analysis.md
          - docs/gallery/species-sensitivity.md
          - docs/gallery/power.md
      - section: How to
        contents:
          - docs/which-family.md
          - docs/checks.md
          - docs/citing.md
          - docs/limits.md
          - docs/from-r.md
          - docs/steps.md
          - docs/mixed.md
          - docs/smooths.md
          - docs/likelihoods.md
          - docs/comparisons.md
          - docs/power.md
          - docs/posteriors.md
          - docs/states.md
          - docs/figures.md
          - docs/writing.md
          - docs/manuscript.md
          - docs/publishing.md
          - docs/cluster.md
          - docs/python.md
          - docs/teaching.md
      - section: Reference
        contents:
          - docs/commands.md
          - docs/config.md
          - docs/data.md
          - docs/families.md
          - docs/formulas.md
          - docs/pages.md
          - docs/results.md
          - docs/api.md
          - CHANGELOG.md
      - section: Methods
        contents:
          - docs/methods.md
          - docs/intervals.md
          - docs/performance.md
          - benchmarks/index.md
      - section: For developers
        contents: [docs/architecture.md, docs/numerics.md, docs/developing.md]

format:
  html:
    # As near as Pandoc comes to GitHub's Markdown, whose anchors the links use.
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-citations-smart-subscript-superscript-tex_math_dollars
    theme: [default, manual.scss]
    toc: true
    grid: {sidebar-width: 250px, body-width: 1000px, margin-width: 170px}
    tbl-colwidths: false
