"""The local forge's CI: `ci.commands`, on a clean checkout of the exact commit."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from undraft.rules.ci.judge import judge
from undraft.rules.ci.look import Check, Look, Suite
from undraft.rules.ci.verdict import CiQuestion, FailedCheck, Verdict
from undraft.rules.durations import spell_duration
from undraft.rules.secrets import Scrubber
from undraft.store.journal import Journal
from undraft.workspace.confine import Confinement
from undraft.workspace.mirror import Mirror
from undraft.workspace.process import run_shell
from undraft.workspace.setup import set_up
from undraft.workspace.workspace import Workspace


def copy_log(check: FailedCheck, path: Path) -> None:
    try:
        shutil.copyfile(check.id, path)
    except FileNotFoundError:
        path.write_text(check.excerpt)


@dataclass(frozen=True)
class LocalCi:
    journal: Journal
    mirror: Mirror
    scrubber: Scrubber

    async def run(self, question: CiQuestion) -> Verdict:
        commit, run, home = question.commit, self.journal.run, self.journal.store.home
        if not question.settings.commands:
            return Verdict(commit=commit, status="no_ci", reason=f"no CI ran on {commit[:7]}")
        workspace = Workspace(home.side_folder(run.id) / "ci", self.mirror, run.branch, run.start.identity)
        await workspace.remove()
        await self.mirror.fetch_commit(commit)
        await workspace.create(commit, run.base)
        try:
            checks = await self._run_commands(workspace, question)
        finally:
            await workspace.remove()
        if not checks:
            reason = f"CI on {commit[:7]} did not finish within {spell_duration(question.settings.timeout)}"
            return Verdict(commit=commit, status="unfinished", cause="timeout", reason=reason)
        # Here everything has reported by now, and a new attempt is simply a new run of the commands.
        settings = question.settings.model_copy(update={"grace": 0, "required": ()})
        return judge(CiQuestion(commit=commit, settings=settings), Look(suites=tuple(map(Suite.of, checks))))

    async def _run_commands(self, workspace: Workspace, question: CiQuestion) -> list[Check]:
        """Nothing, if time ran out."""
        run, store = self.journal.run, self.journal.store
        confinement = Confinement(
            run.settings.agent, workspace.tree, workspace.scratch, workspace.readable, store.home.private
        )
        log = self._new_log(question, "setup")
        if problem := await set_up(workspace, confinement, run.settings, run.place.checkout, log, self.scrubber):
            return [Check(name="build.setup", state="failed", id=str(log), can_rerun=True, summary=problem)]
        checks, deadline = [], store.clock.awake() + question.settings.timeout
        for number, command in enumerate(question.settings.commands, 1):
            log, left = self._new_log(question, str(number)), deadline - store.clock.awake()
            code = await run_shell(command, confinement, log=log, timeout=left, scrubber=self.scrubber)
            if code is None:
                return []
            check = Check(name=command, state="failed" if code else "passed", id=str(log), can_rerun=True)
            checks.append(check.model_copy(update={"summary": f"exited {code}"}))
        return checks

    def _new_log(self, question: CiQuestion, name: str) -> Path:
        log = self.journal.store.home.logs(self.journal.run.id) / f"ci-{question.commit[:7]}-{name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        log.unlink(missing_ok=True)
        return log
