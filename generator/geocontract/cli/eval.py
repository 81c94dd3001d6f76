"""`eval`."""

import pkgutil
import sys
import threading
from contextlib import ExitStack, closing, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import click

from geocontract.cli import connection, options, terminal
from geocontract.errors import GeocontractError
from geocontract.runtime.hooks import Caller

_COUNT = click.IntRange(min=1)


@click.command("eval", context_settings={"show_default": True})
@click.argument("questions", type=options.FILE)
@click.option("--model", metavar="NAME", help="The model to ask. Required without --loop.")
@click.option("--provider", metavar="NAME", default="openai-chat", help="Its dialect and SDK.")
@click.option("--base-url", metavar="URL", help="Another server that speaks the provider's API.")
@click.option("--loop", metavar="MODULE:FUNCTION", help="Your own function(question, runner).")
@click.option("--against", type=options.FOLDER, help="An older generated package to compare with.")
@click.option("--repeat", type=_COUNT, default=1, help="Attempts at each question.")
@click.option(
    "--min-right", type=click.FloatRange(0, 1), help="Fail below this share of right answers."
)
@click.option("--max-turns", type=_COUNT, default=12, help="Of the model, in one conversation.")
@click.option("--concurrency", type=_COUNT, default=4, help="Conversations at a time.")
@click.option(
    "--transcripts",
    type=options.FILE,
    default="transcripts.jsonl",
    help="Append conversations here.",
)
@click.option(
    "--resume/--no-resume",
    default=None,
    help="Reuse every matching transcript, or none. By default only a stopped run's are reused.",
)
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text")
@connection.connection_options
@click.pass_context
def evaluate(ctx: click.Context, /, form: str, min_right: float | None, **settings: Any) -> None:
    """Put questions to a model that has the tools, and count its right answers.

    QUESTIONS is JSON lines or YAML of {id, question, answer, tolerance, ordered}.
    """
    from geocontract.eval import report

    if not (settings["model"] or settings["loop"]):
        raise click.UsageError("give --model, or --loop")
    # What a hook or a loop prints must not be taken for the report.
    with redirect_stdout(sys.stderr):
        scores = _run(**settings)
    if form == "json":
        terminal.say_json(scores)
    else:
        for line in report.lines(scores, form == "markdown"):
            terminal.say(line)
    older = scores.get("against")
    if not scores["served"] or (older and not older["compared"]):
        raise GeocontractError("no question was served" + " for both packages" * bool(older))
    is_low = scores["share_right"] < (min_right or 0)
    if is_low:
        terminal.say(f"The share of right answers is below --min-right {min_right}.", err=True)
    if is_low or (older and older["verdict"] == "worse"):
        ctx.exit(options.FINDINGS)


def _function(name: str) -> Any:
    sys.path.insert(0, str(Path.cwd()))
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:
        raise GeocontractError(f"cannot load {name}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise click.BadParameter("give MODULE:FUNCTION", param_hint="--loop")
    return function


def _run(
    *,
    questions: Path,
    model: str | None,
    provider: str,
    base_url: str | None,
    loop: str | None,
    against: Path | None,
    repeat: int,
    max_turns: int,
    concurrency: int,
    transcripts: Path,
    resume: bool | None,
    tools: Path,
    hooks: str | None,
    **settings: Any,
) -> dict[str, Any]:
    from geocontract.eval import clients, conversation, scores, trials
    from geocontract.eval.questions import read
    from geocontract.eval.transcripts import Transcripts

    asked = read(questions)
    if transcripts.resolve() in [path.resolve() for path in (questions, settings["log"]) if path]:
        raise click.BadParameter("name a file of its own", param_hint="--transcripts")
    toolset, found = connection.load(tools, hooks)
    toolsets = [toolset, options.load_toolset(against)] if against else [toolset]
    declared = [tool for each in toolsets for tool in each._contents.surface.tools.values()]
    writers = {tool.name for tool in declared if tool.effect != "read"}
    function = _function(loop) if loop else None
    if not loop and any(tool.name == conversation.SUBMIT for tool in declared):
        raise GeocontractError(f"the spec has a tool named {conversation.SUBMIT}; give --loop")
    context, stopping = found.context and Caller(found.context, None), threading.Event()
    with ExitStack() as stack:
        subjects = []
        for each in toolsets:
            # The log is for `report`, which should see what the model does with today's package.
            unlogged = {} if each is toolset else {"log": None}
            runner = stack.enter_context(
                trials.connect(each, writers, found.of_runner | settings | unlogged)
            )
            runner.ping()
            converse: Any = function and partial(conversation.own_loop, function, runner)
            shown = [each.prompt]
            if model and not loop:
                shape = each._contents.provider(provider).messages
                client = clients.connect(provider, shape, model, base_url)
                converse = conversation.Loop(client, provider, runner, context, max_turns, stopping)
                shown += each.definitions(provider)
            setup = model, provider, base_url, loop, hooks, max_turns, settings["data"], each.digest
            subjects.append(trials.Subject(each, converse, trials.digest(setup, shown)))
        planned = trials.plan(subjects, asked, repeat)
        running = trials.run(planned, Transcripts(transcripts), resume, concurrency, stopping)
        for done, (trial, is_resumed) in enumerate(stack.enter_context(closing(running)), start=1):
            said = f"[{done}/{len(planned)}] {trial.question.id}: {trial.outcome}"
            said += ", older package" * (trial.subject is not subjects[0])
            terminal.say(said + ", resumed" * is_resumed, err=True)
    new, *older = (scores.summary([t for t in planned if t.subject is s]) for s in subjects)
    compared = {"against": older[0] | scores.comparison(older[0], new)} if older else {}
    return {"model": model or loop, "repeat": repeat} | new | compared
