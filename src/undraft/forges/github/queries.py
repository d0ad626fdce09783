"""The GraphQL for issues, pull requests and what is said on them."""

from dataclasses import dataclass

ACTOR = "{__typename login}"
_POST = f"id url body createdAt author{ACTOR}"
_PULL = (
    f"number url title body author{ACTOR} headRefName baseRefName headRefOid state isDraft isCrossRepository"
    " mergeable repository{id}"
)
_NUMBERED = "$owner:String!,$name:String!,$number:Int!"
_REPOSITORY = "repository(owner:$owner,name:$name)"
# `viewer` names our account for every kind of token. REST's /user refuses an App's token and that of Actions.
_VIEWER = "viewer{login}"


@dataclass(frozen=True)
class Listing:
    """A list that comes in pages."""

    field: str
    selection: str
    filter: str = ""

    def page(self, arguments: str = "") -> str:
        inside = f"pageInfo{{hasNextPage endCursor}} nodes{{{self.selection}}}"
        return f"{self.field}(first:100 {self.filter} {arguments}){{{inside}}}"

    def next_page(self, parent: str) -> str:
        page = self.page("after:$after")
        return f"query NextPage($id:ID!,$after:String){{node(id:$id){{...on {parent}{{{page}}}}}}}"


COMMENTS = Listing("comments", f"{_POST} fullDatabaseId")
REVIEWS = Listing("reviews", f"{_POST} state submittedAt commit{{oid}}")
THREAD_COMMENTS = Listing("comments", f"{_POST} state publishedAt pullRequestReview{{id}}")
THREADS = Listing(
    "reviewThreads", f"__typename id path line isResolved isOutdated resolvedBy{ACTOR} {THREAD_COMMENTS.page()}"
)
LABELS = Listing("labels", "name")
CLOSING_PULLS = Listing("closedByPullRequestsReferences", _PULL)
BODY_EDITS = Listing("userContentEdits", f"editedAt editor{ACTOR}")
RENAMES = Listing(
    "timelineItems", f"...on RenamedTitleEvent{{createdAt actor{ACTOR}}}", "itemTypes:RENAMED_TITLE_EVENT"
)
_EDITS = f"includesCreatedEdit lastEditedAt editor{ACTOR} {BODY_EDITS.page()} {RENAMES.page()}"


def _on_pull(name: str, *listings: Listing) -> str:
    pages = " ".join(listing.page() for listing in listings)
    return (
        f"query {name}({_NUMBERED}){{{_VIEWER} {_REPOSITORY}{{pullRequest(number:$number){{__typename id {pages}}}}}}}"
    )


CONVERSATION = _on_pull("Conversation", REVIEWS, THREADS, COMMENTS)
FIND_REVIEW = _on_pull("FindReview", REVIEWS)

FIND_COMMENT = f"""
query FindComment({_NUMBERED}){{{_VIEWER} {_REPOSITORY}{{issueOrPullRequest(number:$number){{
  __typename ...on Issue{{id {COMMENTS.page()}}} ...on PullRequest{{id {COMMENTS.page()}}}
}}}}}}"""

THREAD = f"query Thread($id:ID!){{{_VIEWER} node(id:$id){{...on PullRequestReviewThread{{{THREADS.selection}}}}}}}"

ISSUE = f"""
query Issue({_NUMBERED}){{{_VIEWER} {_REPOSITORY}{{id issueOrPullRequest(number:$number){{__typename ...on Issue{{
  {_POST} title state {_EDITS} {LABELS.page()} {COMMENTS.page()} {CLOSING_PULLS.page()}
}}}}}}}}"""


PULLS_FROM = f"""
query PullsFrom($owner:String!,$name:String!,$branch:String!,$after:String){{{_REPOSITORY}{{id
  {Listing("pullRequests", _PULL).page("after:$after,headRefName:$branch,orderBy:{field:CREATED_AT,direction:DESC}")}
}}}}"""

MERGE_METHODS = f"""
query MergeMethods($owner:String!,$name:String!){{{_REPOSITORY}{{
  squash:squashMergeAllowed merge:mergeCommitAllowed rebase:rebaseMergeAllowed
}}}}"""

TO_DRAFT = "mutation($id:ID!){convertPullRequestToDraft(input:{pullRequestId:$id}){pullRequest{id}}}"
TO_READY = "mutation($id:ID!){markPullRequestReadyForReview(input:{pullRequestId:$id}){pullRequest{id}}}"
RESOLVE = "mutation($id:ID!){resolveReviewThread(input:{threadId:$id}){thread{id}}}"
REPLY = """
mutation($id:ID!,$body:String!){
  addPullRequestReviewThreadReply(input:{pullRequestReviewThreadId:$id,body:$body}){comment{id}}
}"""
