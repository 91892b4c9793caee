checkpoint download:
    """Fetch the files that are missing or live, and note the optional ones that cannot be had."""
    input:
        plan.download_inputs,
    output:
        layout.FETCHED,
    log:
        layout.LOGS / "download.log",
    localrule: True
    run:
        run_job("fetching:job", log, study, plan.wanted)


rule read:
    """Turn a data set into a typed table."""
    input:
        plan.read_inputs,
    output:
        layout.frame_file("{dataset}"),
        directory(layout.SOURCES / "{dataset}"),
        layout.reading_record("{dataset}"),
    log:
        layout.LOGS / "read/{dataset}.log",
    wildcard_constraints:
        dataset=one_of(name for name, dataset in study.datasets.items() if not dataset.source),
    threads: 1
    resources:
        mem_mb=plan.memory_to_read,
    run:
        run_job("reading:job", log, study, wildcards.dataset)


rule shape:
    """Take a data set through its steps."""
    input:
        plan.shape_inputs,
    output:
        layout.shaped_file("{dataset}"),
        layout.history_file("{dataset}"),
        layout.shaping_record("{dataset}"),
    log:
        layout.LOGS / "shape/{dataset}.log",
    wildcard_constraints:
        dataset=one_of(study.datasets),
    threads: 1
    resources:
        mem_mb=plan.memory_to_read,
    run:
        run_job("shaping:job", log, study, wildcards.dataset)


rule datasets:
    """Each data set's finished table, in results/_datasets/. The site does not get them."""
    input:
        plan.saved_tables,


rule save:
    """A finished table as CSV, with the line that each row came from."""
    input:
        plan.table_of,
    output:
        layout.saved_table("{dataset}"),
    log:
        layout.LOGS / "save/{dataset}.log",
    wildcard_constraints:
        dataset=one_of(study.datasets),
    threads: 1
    resources:
        mem_mb=plan.memory_to_read,
    run:
        run_job("shaping:save_job", log, study, wildcards.dataset)


checkpoint check:
    """Try every analysis's settings against its data, and size its work."""
    input:
        plan.check_inputs,
    output:
        layout.CHECKED,
        layout.CHECK_RECORD,
    log:
        layout.LOGS / "check.log",
    threads: 1
    resources:
        mem_mb=plan.memory_to_check,
    run:
        run_job("checking:job", log, study, plan.readable, plan.fetched)
        plan.record_check()
