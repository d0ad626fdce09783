"""Reading the settings files. `rules/layers.py` says how they combine."""

from pathlib import Path

from undraft.rules.errors import InputError
from undraft.rules.layers import REPOSITORY_FILE, Layer, check_layer, parse_toml, run_settings
from undraft.rules.settings import Settings, UserSettings
from undraft.store.home import Home


def user_settings(home: Home) -> UserSettings:
    return UserSettings.model_validate(_user_layers(home)[0])


def settings_from(home: Home, names: list[str], committed: bytes | None, flags: Layer) -> Settings:
    """`names` are what the repository goes by, and `committed` is its own file as the base branch has it."""
    general, by_repository = _user_layers(home)
    source = f"{REPOSITORY_FILE} on the base branch"
    own = check_layer(source, parse_toml(source, committed or b""), is_users=False)
    specific = [layer for key, layer in by_repository.items() if any(_names(key, name) for name in names)]
    return run_settings(general, own, *specific, check_layer("the options", flags, is_users=True))


def _user_layers(home: Home) -> tuple[Layer, dict[str, Layer]]:
    source = str(home.config)
    try:
        general = parse_toml(source, home.config.read_bytes())
    except FileNotFoundError:
        return {}, {}
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    tables = general.pop("repo", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f'{source}: name the repository in the table\'s header, as in [repo."OWNER/NAME".ci]')
    for key, table in tables.items():
        if misplaced := table.keys() & (UserSettings.model_fields.keys() - Settings.model_fields.keys()):
            raise InputError(f'{source}: [{min(misplaced)}] applies to all repositories; move it out of repo."{key}"')
        check_layer(f'{source}, [repo."{key}"]', table, is_users=True)
        if "day_usd" in table.get("budget", {}):
            raise InputError(
                f'{source}: day_usd is for all repositories together; move it from repo."{key}" to [budget]'
            )
    return check_layer(source, general, is_users=True), tables


def _names(key: str, repository: str) -> bool:
    if repository.startswith("/"):
        return key.startswith(("/", "~")) and Path(key).expanduser().resolve() == Path(repository).resolve()
    return key.lower() in (repository.lower(), repository.lower().partition("/")[2])
