rule figures:
    """Every figure that a page shows."""
    input:
        plan.preparation,
        plan.tables,
        site_plan.figures,


rule draw:
    """An analysis's figures, in each language."""
    input:
        site_plan.draw_inputs,
    output:
        directory(layout.figures_folder("{analysis}")),
        layout.drawing_record("{analysis}"),
    log:
        layout.LOGS / "draw/{analysis}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=BASE_MB,
    run:
        only = site_plan.figures_of(wildcards.analysis)
        run_job("drawing:job", log, study, wildcards.analysis, only)
        site_plan.record_drawing(wildcards.analysis)
