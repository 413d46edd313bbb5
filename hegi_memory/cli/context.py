"""`hegi checkpoint`, `rebuild`, `fts-index` and `fts-search`."""

from hegi_memory.admin.context import state
from hegi_memory.admin.context.rebuild import fit, sections
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.memory.context import Context


def checkpoint(inv: Invocation) -> None:
    with session.queries(inv) as ask:
        found = state.read(inv.home, ask.rt.config, inv.args.session, ask.viewer)
    text = state.checkpoint(found)
    path, is_dry = state.checkpoint_path(Context(inv.home), inv.args.session), inv.args.dry_run
    if is_dry:
        inv.say(f"{text}\nNothing was written. Without --dry-run, this goes to {path}")
    else:
        state.write_checkpoint(path, text)
        inv.say(f"Wrote {path}")
    inv.emit({"session": inv.args.session, "path": str(path), "written": not is_dry, "text": text})


def rebuild(inv: Invocation) -> int:
    context, budget = Context(inv.home), inv.args.budget
    with session.queries(inv) as ask:
        found = state.read(inv.home, ask.rt.config, inv.args.session, ask.viewer)
        made = fit(sections(ask.rt, context, found), budget)
    figures = {"chars": len(made.text), "budget": budget, "left_out": made.left_out}
    inv.emit({"text": made.text, **figures}, [made.text.removesuffix("\n")])
    return _status(inv, context)


def index(inv: Invocation) -> int:
    context = Context(inv.home)
    with inv.progress("Indexing"):
        count = context.index()
    inv.say(f"Files indexed in {context.index_path}: {count}")
    inv.emit({"files": count, "path": str(context.index_path), "problems": context.troubles})
    return _status(inv, context)


def search(inv: Invocation) -> int:
    context = Context(inv.home)
    found = [
        {"scope": hit.memory.title, "path": str(context.root / hit.memory.id), "score": hit.score}
        for hit in context.search(" ".join(inv.args.words), inv.args.limit)
    ]
    if not found:
        inv.warn(f"Nothing below {context.root} matches.")
    inv.emit(found, map("{scope}: {path}".format_map, found))
    return _status(inv, context)


def _status(inv: Invocation, context: Context) -> int:
    inv.complain(f"left out: {line}" for line in context.troubles)
    return 1 if context.troubles else 0
