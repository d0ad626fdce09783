from undraft.rules.review.diff import FileDiff, parse_diff


def edit(path: str, *lines: str, status: str = "", start: int = 1) -> FileDiff:
    """A file with one hunk, whose `lines` start with their sign."""
    mode = f"{status} file mode 100644\n" if status else ""
    length = sum(not line.startswith("-") for line in lines)
    hunk = f"@@ -{start},1 +{start},{length} @@\n" + "\n".join(lines)
    return parse_diff(f"diff --git a/{path} b/{path}\n{mode}--- a/{path}\n+++ b/{path}\n{hunk}")[0]


def rename(old: str, new: str) -> FileDiff:
    return parse_diff(f"diff --git a/{old} b/{new}\nsimilarity index 100%\nrename from {old}\nrename to {new}")[0]
