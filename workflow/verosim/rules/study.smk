# download → read → shape → check → an analysis of some kind → draw → pages → render → publish
import gc

# Snakemake's modules stay to the end. Searching them for garbage takes a fifth of a run with nothing to do.
gc.freeze()

from verosim.kinds.registry import KINDS
from verosim.runner import failures, layout, session
from verosim.runner.build import Build
from verosim.runner.plan import BASE_MB, one_of
from verosim.runner.site_plan import SitePlan, pages_file, rendered_file
from verosim.runner.workers import run_job
from verosim.tables import STORED

plan = session.begin(Build(workflow, checkpoints))
study = plan.study
site_plan = SitePlan(plan)


wildcard_constraints:
    analysis=one_of(study.analyses),
    language=one_of(study.languages),


include: "data.smk"
include: "analyses.smk"
include: "figures.smk"
include: "site.smk"


onstart:
    failures.forget()


onsuccess:
    session.succeed(plan)


onerror:
    session.tell_failure()
