from undraft.rules.text import clip, count, defuse, one_line, printable, restore

__all__ = ["clip", "count", "defuse", "one_line", "printable", "restore"]
