"""Fill the Jinja templates. Whatever a template prints is literal text, unless it is Markup."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from verosim.site.literal import hide
from verosim.wording.words import Words

_PACKAGE = Path(__file__).parents[1]


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader([_PACKAGE / "site/templates", *sorted(_PACKAGE.glob("kinds/*/"))]),
        autoescape=True,
        finalize=hide,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # Pandoc's `{#id}` would open a comment.
        comment_start_string="{##",
        comment_end_string="##}",
    )


def fill(template: str, words: Words, /, **values: object) -> Markup:
    return Markup(_environment().get_template(template).render(values, words=words))
