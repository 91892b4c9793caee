rule tables:
    """Every analysis's CSV files."""
    input:
        plan.preparation,
        plan.tables,


rule fit_part:
    """A share of a large fit's groups or refits."""
    input:
        plan.data_of,
    output:
        temp(layout.PARTS / "{analysis}/{digest}/{part,[0-9]+}-of-{parts,[0-9]+}.pickle"),
    log:
        layout.LOGS / "fit_part/{analysis}/{digest}/{part}-of-{parts}.log",
    threads: 1
    resources:
        mem_mb=plan.memory_to_analyse,
    run:
        share = int(wildcards.part), int(wildcards.parts)
        run_job("analysing:part_job", log, study, wildcards.analysis, *share, output[0])


# One rule a kind, since each kind has its own tables.
for kind in filter(plan.names_of, KINDS):

    rule:
        name:
            kind
        input:
            plan.analysis_inputs,
            parts=plan.parts,
        output:
            [layout.RESULTS / "{analysis}" / f"{table}.csv" for table in KINDS[kind].tables],
            layout.RESULTS / "{analysis}" / STORED,
            layout.analysis_record("{analysis}"),
        log:
            layout.LOGS / kind / "{analysis}.log",
        wildcard_constraints:
            analysis=one_of(plan.names_of(kind)),
        priority: 1  # before any drawing, so that a long fit does not end up running alone
        threads: 1
        resources:
            mem_mb=plan.memory_to_analyse,
        run:
            run_job("analysing:job", log, study, wildcards.analysis, list(input.parts))
            plan.record_analysis(wildcards.analysis)
