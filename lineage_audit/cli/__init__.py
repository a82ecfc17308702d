"""The command line. Each public module here defines the click command of the same name.

Commands import the library inside their function, so that `--help` does not load numpy.
"""

import gc
import importlib
import pkgutil
import sys
import traceback
from typing import Any

import click

from lineage_audit.errors import OUT_OF_MEMORY, AuditError, is_out_of_memory
from lineage_audit.text import printable
from lineage_audit.version import __version__

# Status 1 means `contaminated`, so no failure may exit with it.
COULD_NOT_RUN = 2
INTERRUPTED = 130
BUG = "this is a bug in lineage-audit; please report it with the lines above"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.UsageError):
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(INTERRUPTED)
        except (AuditError, OSError, click.ClickException) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
        except Exception as error:
            if not (short := is_out_of_memory(error)):
                traceback.print_exc()
            click.echo(f"Error: {OUT_OF_MEMORY if short else BUG}", err=True)
        sys.exit(COULD_NOT_RUN)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="lineage-audit")
@click.pass_context
def main(context: click.Context) -> None:
    """Find test videos that show an event which is already in the training set."""
    if context.invoked_subcommand != "study":
        # A large dataset is millions of lasting objects, and each full collection visits them all.
        gc.set_threshold(*gc.get_threshold()[:2], 1000)
