rule site:
    """The website, in reports/_site/."""
    input:
        plan.preparation,
        plan.tables,
        site_plan.figures,
        layout.PUBLISHED,


rule pages:
    """One language's Quarto project: Markdown that runs no code."""
    input:
        site_plan.pages_inputs,
    output:
        pages_file("{language}"),
        layout.pages_record("{language}"),
    log:
        layout.LOGS / "pages/{language}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=BASE_MB,
    run:
        run_job("writing:pages_job", log, study, wildcards.language, list(plan.fetched.unavailable))
        site_plan.record_pages(wildcards.language)


rule render:
    """One language's HTML, and its PDF and Word files if `formats` asks for them."""
    input:
        site_plan.render_inputs,
    output:
        rendered_file("{language}"),
        layout.render_record("{language}"),
    log:
        layout.LOGS / "render/{language}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=BASE_MB,
    run:
        run_job("writing:render_job", log, wildcards.language)
        site_plan.record_render(wildcards.language)


rule publish:
    """Put the new site in the place of the last one."""
    input:
        site_plan.publish_inputs,
    output:
        layout.PUBLISHED,
        layout.PUBLISH_RECORD,
    log:
        layout.LOGS / "publish.log",
    localrule: True
    run:
        run_job("writing:publish_job", log, study.languages)
        site_plan.record_publishing()
