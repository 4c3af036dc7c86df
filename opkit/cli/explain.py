"""`opkit explain`."""

from typing import Annotated

import typer

from opkit.cli.options import exit_codes


@exit_codes()
def explain(
    rule: Annotated[str | None, typer.Argument(help="Leave it out to list every rule.")] = None,
) -> None:
    """Say what a rule means, with an example and its fix."""
    from opkit.report.console import terminal
    from opkit.report.rules import show_rule, show_rules
    from opkit.rules.catalogue import RULES
    from opkit.rules.checking.settings import rule_names

    if rule is None:
        show_rules(terminal(), RULES.values())
    else:
        show_rule(terminal(), RULES[rule_names().parse(rule)])
