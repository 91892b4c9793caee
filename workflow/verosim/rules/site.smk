rule site:
    """The website, in reports/_site/."""
    input:
        plan.tables,
        site_plan.figures,
        layout.PUBLISHED,


rule pages:
    """One language's Quarto project: Markdown that runs no code."""
    input:
        site_plan.pages_inputs,
    output:
        PAGES,
    log:
        layout.LOGS / "pages/{language}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=BASE_MB,
    run:
        run_job("writing:pages_job", log, study, wildcards.language, list(plan.unavailable))


rule render:
    """One language's HTML."""
    input:
        site_plan.render_inputs,
    output:
        RENDERED,
    log:
        layout.LOGS / "render/{language}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=BASE_MB,
    run:
        run_job("writing:render_job", log, wildcards.language)


rule publish:
    """Put the new site in the place of the last one."""
    input:
        site_plan.publish_inputs,
    output:
        layout.PUBLISHED,
    log:
        layout.LOGS / "publish.log",
    localrule: True
    run:
        run_job("writing:publish_job", log, study.languages)
