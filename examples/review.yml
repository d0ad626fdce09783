# Copy to .github/workflows/review.yml. docs/review.md explains it.
#
# Both triggers run this file as it is on the default branch, with secrets. So never add a step that checks out or
# builds the pull request. Undraft fetches it as data, and runs nothing from it.
name: Review

on:
  pull_request_target:
    types: [opened, synchronize, reopened, ready_for_review]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  review:
    # Strangers must not spend your money, so a fork's pull request waits for a maintainer's `/undraft review`.
    if: >-
      (github.event_name == 'pull_request_target'
        && !github.event.pull_request.draft
        && github.event.pull_request.head.repo.full_name == github.repository)
      || (github.event.issue.pull_request
        && startsWith(github.event.comment.body, '/undraft review')
        && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association))
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      issues: read
      pull-requests: write
    # A round that is under way is paid for, so it finishes. The next one builds on it.
    concurrency: undraft-review-${{ github.event.pull_request.number || github.event.issue.number }}
    steps:
      - name: Install
        env:
          # A repository variable: whatever pip can install Undraft from, pinned, such as git+URL@COMMIT.
          UNDRAFT_PACKAGE: ${{ vars.UNDRAFT_PACKAGE }}
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm install --global @anthropic-ai/claude-code
          pipx install "${UNDRAFT_PACKAGE:?Set the repository variable UNDRAFT_PACKAGE}"
      - name: Review
        env:
          GH_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          NUMBER: ${{ github.event.pull_request.number || github.event.issue.number }}
        run: undraft review "$GITHUB_REPOSITORY#$NUMBER" --gate
