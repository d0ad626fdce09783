"""A GitHub on loopback, with real git behind it, checked against GitHub's published schemas.

A journey runs the installed command against it:

    with GitHub() as github:                         # or the `github` and `repo` fixtures of the plugin fixtures.py
        repo = github.create_repo("acme/shop", {"app.py": "...", ".undraft.toml": "..."})
        ci_of(repo).workflow(test=PASS)              # from checks.py, which shows the rest of CI
        checkout = repo.clone(tmp_path / "shop")     # its origin points here, and it holds no credentials
        issue = repo.open_issue("Totals are wrong", "...")
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "UNDRAFT_HOME": str(tmp_path / "undraft")}
        env |= github.env()                          # signed in as `github.me`; `gh_env()` is for the real gh
        done = subprocess.run(["undraft", "run", str(issue.number)], cwd=checkout, env=env, capture_output=True)
        assert done.stdout.decode().strip() == repo.pulls[0].url and not repo.pulls[0].is_draft

People act through the objects. `by=` defaults to `github.me`, who shares the token's account:

    writer, stranger = repo.collaborator("writer"), github.user("stranger")    # "name[bot]" makes a bot
    repo.commit("topic", {"app.py": "new", "old.py": None}, by=writer)         # a push
    pull = repo.open_pull("topic", draft=True)       # later: repo.pulls[0], repo.tip("topic"), repo.read(ref, path)
    review = pull.review("Nearly", state="CHANGES_REQUESTED", comments=[("app.py", 1, "Why?")], by=writer)
    pull.threads[0].reply("Because"); pull.threads[0].resolve(); pull.comment("..."); pull.merge(); pull.close()
    issue.comment("/undraft approve"); issue.edit("New body", by=stranger); issue.rename("New title"); issue.close()
    issue.label("undraft", by=writer); issue.unlabel("undraft")
    repo.merge_refusal = "A review is required"; repo.merge_methods = {"rebase"}; repo.refuse_pushes("Protected")
    github.token.revoked = True; github.env(github.create_token(writer, "fine_grained"))
    issue.blocked_by.append(other); app = github.create_app(); app.install(repo); env |= app.env(tmp_path)

Watching and breaking. Patterns are searched in `request.label`, such as `POST /repos/acme/shop/pulls`,
`POST /graphql mutation resolveReviewThread` or `POST /acme/shop.git/git-receive-pack`:

    github.requests, github.writes, github.spent     # the log, and the quota used: {"core": n, "graphql": n}
    github.fail("lost_reply", "POST .*/comments", times=1)                     # the kinds are in faults.py
    github.before_write.append(hook); github.after_write.append(hook)          # hook(request), pushes included

A hook runs in the server's thread while the client waits, so it may kill the client or act as a person.

Extending. Use `@route` and `@resolver` at import, as rest.py and resolvers.py do. Handlers and listeners hold
`github.lock`; take it yourself to change state from another thread:

    github.on("push", lambda repo, branch, commit, user: ...)                  # commit is None for a deletion
    github.on("opened", lambda pull, user: ...)      # also synchronize, ready_for_review, converted_to_draft, closed

A request or a reply that breaks the schemas, or that nothing here implements, fails the test when the block ends.
`GitHub(checked=False)` skips the OpenAPI checks, for benchmarks.
"""

from tests.rig.github import checks_graph, checks_rest, resolvers, rest  # noqa: F401 - they register their handlers
from tests.rig.github.accounts import Token, User
from tests.rig.github.graph import resolver
from tests.rig.github.hub import GitHub
from tests.rig.github.issues import Issue
from tests.rig.github.pulls import Pull
from tests.rig.github.repo import Repo
from tests.rig.github.routing import route
from tests.rig.github.web import ApiError, Request, Response

__all__ = ["ApiError", "GitHub", "Issue", "Pull", "Repo", "Request", "Response", "Token", "User", "resolver", "route"]
