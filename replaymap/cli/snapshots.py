"""Commands that look after a snapshot."""

from typing import Annotated

import typer

import replaymap
from replaymap.cli import flags
from replaymap.cli.app import app, show, table


@app.command()
def info(snap: flags.Snap, as_json: flags.Json = False) -> None:
    """Show a snapshot's version, contents, credits and terms."""
    from replaymap.snapshot.journal import Journal

    snapshot = replaymap.open(snap)
    manifest, waiting = snapshot.manifest, len(Journal(snapshot.folder))
    tags = snapshot.folder.catalogue().tags_of(snapshot.version)
    rows = [("version", " ".join((snapshot.version, *tags))), ("created", manifest.created)]
    for name, state in manifest.tables.items():
        origins = ", ".join(f"{origin} {count:,}" for origin, count in state.origins.items())
        rows += [(name, f"{state.count:,} ({origins})")] if origins else []
    if waiting:
        rows.append(("journal", f"{waiting:,} replies, which the next record or import commits"))
    credits_ = [(origin, _terms_text(terms)) for origin, terms in snapshot.terms.items()]
    result = {
        "version": snapshot.version,
        "parent": manifest.parent,
        "created": manifest.created,
        "format": manifest.format,
        "tags": tags,
        "counts": snapshot.counts,
        "origins": {name: state.origins for name, state in manifest.tables.items()},
        "terms": snapshot.terms,
        "journal": waiting,
    }
    show(result, f"{table(rows)}\n\n{table(credits_)}".rstrip(), as_json=as_json)


def _terms_text(terms: "replaymap.Terms") -> str:
    release = f"Release {terms.release}. " if terms.release else ""
    warning = "RESTRICTED. " if terms.restricted else ""
    return f"{warning}{terms.credit}; {terms.licence}. {release}{terms.note}"


@app.command()
def log(snap: flags.Snap, as_json: flags.Json = False) -> None:
    """List a snapshot's versions, newest first. A star marks the default."""
    folder = replaymap.open(snap).folder
    catalogue = folder.catalogue()
    versions, rows = [], []
    for manifest in map(folder.manifest, reversed(catalogue.versions)):
        tags = catalogue.tags_of(manifest.id)
        versions.append(
            {
                "version": manifest.id,
                "parent": manifest.parent,
                "created": manifest.created,
                "message": manifest.message,
                "tags": tags,
                "counts": {name: state.count for name, state in manifest.tables.items()},
            }
        )
        star = "*" if manifest.id == catalogue.head else " "
        labels = "".join(f"[{tag}] " for tag in tags)
        rows.append((f"{star} {manifest.id[:12]}", manifest.created, labels + manifest.message))
    show({"head": catalogue.head, "versions": versions}, table(rows), as_json=as_json)


@app.command()
def tag(
    snap: flags.Snap,
    name: Annotated[str, typer.Argument(metavar="TAG", help="A name such as v1.")],
    move: Annotated[bool, typer.Option("--move", help="Take it from another version.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Name a version, so that SNAP@TAG opens it."""
    from replaymap.snapshot.commit import set_tag

    version = set_tag(snap, name, move=move)
    show({"tag": name, "version": version}, f"{name} is {version}", as_json=as_json)


@app.command()
def verify(snap: flags.Snap, as_json: flags.Json = False) -> None:
    """Check every file of a snapshot against its hash."""
    from replaymap.snapshot import verify

    problems = verify.verify(snap)
    text = "\n".join(problems) or f"{snap} is whole"
    show({"ok": not problems, "problems": problems}, text, as_json=as_json)
    raise typer.Exit(1 if problems else 0)


@app.command()
def sql(
    snap: flags.Snap,
    query: Annotated[str, typer.Argument(help="DuckDB SQL over exchanges, places and so on.")],
    as_json: flags.Json = False,
) -> None:
    """Query a snapshot's tables."""
    from replaymap.snapshot.sql import run_sql

    columns, rows = run_sql(replaymap.open(snap), query)
    text = "" if as_json else table([columns, *rows])
    show({"columns": columns, "rows": rows}, text, as_json=as_json)
