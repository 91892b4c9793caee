# download → read → check → an analysis of some kind → draw → pages → render → publish
import gc

# Snakemake's modules stay to the end. Searching them for garbage takes a fifth of a run with nothing to do.
gc.freeze()

from verosim.kinds.registry import KINDS
from verosim.runner import layout, session
from verosim.runner.plan import BASE_MB, one_of
from verosim.runner.site_plan import CAPTIONS, PAGES, RENDERED, SitePlan
from verosim.runner.workers import run_job

plan = session.begin(config, checkpoints, leads=workflow.is_main_process)
study = plan.study
site_plan = SitePlan(plan)


wildcard_constraints:
    analysis=one_of(study.analyses),
    language=one_of(study.languages),


include: "data.smk"
include: "analyses.smk"
include: "figures.smk"
include: "site.smk"


onsuccess:
    session.tell_success(plan)


onerror:
    session.tell_failure(plan)
