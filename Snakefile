# The study is described in config.yaml, which these rules load and validate.
# Targets: tables, figures and site. Add rules of your own below.
from verosim.rules import RULES


include: RULES


rule all:
    default_target: True
    input:
        rules.site.input,
